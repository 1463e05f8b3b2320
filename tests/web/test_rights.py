"""In a shared pool, each user's dashboard has that user's rights."""

from types import SimpleNamespace

from support.dashboard import COMMAND, Dashboard
from support.hosts import Account, Site

JOB = """
    executable = /bin/sleep
    arguments = 600 https://store.example/data?signature=hush
    environment = KEY=hush
    output = /srv/home/bob/diary
    hold = true
    queue
"""


def test_another_users_jobs_are_shown_without_their_secrets_and_cannot_be_changed():
    with Site() as site:
        host = site.host("head", "NUM_CPUS = 1").init()
        alice, bob = Account(host, "alice"), Account(host, "bob")
        bob.write("diary", "bob's own words")
        alice.submit(JOB, "-disable")
        alice.write("a.dag", "JOB private_name a.sub")
        alice.write("a.sub", "executable = /bin/true\nhold = true\nqueue")
        alice.run("condor_submit_dag", "a.dag")
        loopback = SimpleNamespace(address="127.0.0.1")
        with Dashboard(bob, bob.command(*COMMAND), lambda port: host.dial(loopback, port)) as dashboard:
            page = dashboard.log_in().get("/jobs/1.0").text
            assert "store.example/data" in page and "Only its owner can read this" in page
            assert "hush" not in page + dashboard.get("/jobs").text + dashboard.get("/").text
            for search in ("hush", 'regexp("hush", Environment)'):
                assert "No job matches" in dashboard.get("/jobs", q=search).text
            assert "Only its owner can see its nodes" in dashboard.get("/dags/2").text
            assert "Left alone: 1 not yours" in dashboard.post("/jobs", action="remove", job="1.0").text
            assert "Removed 0 jobs" in dashboard.post("/jobs", action="remove", all="1").text
            dashboard.post(
                "/submit", folder=bob.home, description="executable = /bin/true\nhold = true\nqueue"
            )
        assert bob.output("condor_q", "bob", "-af", "Owner") == "bob"
        assert alice.output("condor_q", "1.0", "-af", "JobStatus") == "5"
