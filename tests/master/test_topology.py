"""Other shapes: flocking, several access points, direct attachment, HTCondor's layout, and no root."""

import pytest
from support import run, wait_until
from support.hosts import PORT, Site


@pytest.fixture
def site():
    with Site() as made:
        yield made


def run_job(user, commands=""):
    """Who a job ran as, and where."""
    user.script("job.sh", "id -u; hostname")
    user.submit(
        f"executable = job.sh\noutput = out\nlog = log\nshould_transfer_files = yes\n{commands}\nqueue"
    )
    user.finish("log")
    return (user.folder / "out").read_text().split()


def test_jobs_flock_to_a_second_pool_when_their_own_leaves_them_waiting(site):
    # The two pools claim the same users, which must not let one speak for the other's.
    config = "NUM_CPUS = 1\nUID_DOMAIN = lab"
    ours, theirs = site.host("ours", config).init(), site.host("theirs", config).init()
    ours.join(theirs, "flock")
    assert run_job(ours.alice) == ["62001", "ours"]
    uid, where = run_job(ours.alice, 'requirements = Machine == "theirs"')
    assert where == "theirs" and uid not in ("0", "62001")
    assert theirs.alice.run("condor_q", "-global").stdout.count("-- Schedd") == 1
    assert (
        "no authority that you trust"
        in theirs.alice.run(
            "condor_q", "-name", "ours", env={"BEARER_TOKEN": theirs.token("alice")}, status=1
        ).stderr
    )


def test_several_access_points_and_a_machine_attached_straight_to_one(site):
    head = site.host("head", "HOST_CERTIFICATE_LIFETIME = 45").init("--no-ep")
    second = site.host("second").join(head, "ap", "--shared-fs")
    assert second.alice.output("condor_config_val", "FILESYSTEM_DOMAIN") == "head"
    certificates = [host.path("/var/lib/kuntur/identity/home/host.pem") for host in (head, second)]
    first_issue = [path.read_text() for path in certificates]
    for host in (head, second):
        host.bob.submit("executable = /bin/true\nhold = true\nqueue")
    listed = second.bob.output("condor_q", "-global", "-af", "GlobalJobId")
    assert [line.partition("#")[0] for line in listed.splitlines()] == ["head", "second"]
    head.bob.run("condor_rm", "-all", env={"_CONDOR_SCHEDD_HOST": "second"})
    second.bob.becomes("", "condor_q", "-af", "ClusterId")

    wait_until(lambda: set(first_issue).isdisjoint(path.read_text() for path in certificates))
    head.root.reconfigure("HOST_CERTIFICATE_LIFETIME = 9999")
    annex = site.host("annex").join(head, "ep", "--direct", "second")
    annex.block_inbound()
    lasts = ("openssl", "x509", "-checkend", 999, "-in", certificates[1])
    wait_until(lambda: run(*lasts, status=None).returncode == 0)
    assert head.root.output("condor_status", "-af", "Name") == ""
    head.root.run("condor_off", "-collector")
    assert run_job(second.alice) == ["62001", "annex"]

    head.root.run("condor_on", "-collector")
    head.root.run("kuntur", "pool", "revoke", "second")
    wait_until(lambda: "its machine has been revoked" in annex.path("/var/lib/kuntur/log/ep.log").read_text())


def test_a_machine_with_other_accounts_runs_jobs_as_a_slot_account(site):
    head = site.host("head").init("--no-ep")
    site.host("apart", "UID_DOMAIN = apart", users=["alice"]).join(head, "ep")
    for user in (head.alice, head.bob):
        assert int(run_job(user)[0]) >= 1_900_000_000
    head.root.run("condor_reconfig", "apart")


def test_a_pool_laid_out_as_htcondor_is(site):
    manager, worker = site.host("manager"), site.host("worker")
    roles = {manager: "use ROLE : CentralManager\nuse ROLE : Submit", worker: "use ROLE : Execute"}
    for host, role in roles.items():
        host.root.run("useradd", "--system", "condor")
        with host.path("/etc/hosts").open("a") as hosts:
            hosts.write(f"{manager.address} manager\n")
        host.path("/etc/condor/tokens.d").mkdir(parents=True)
        host.path("/etc/condor/tokens.d").chmod(0o700)
        host.path("/etc/condor/condor_config").write_text(
            f"CONDOR_HOST = manager\nUID_DOMAIN = lab\n{role}\nuse SECURITY : Recommended\n"
            "NUM_CPUS = 1\nwide.NUM_CPUS = 5\n"
        )
    manager.root.run("condor_master")
    assert manager.root.output("ps", "-o", "user=", manager.root.pid("ap")) == "condor"
    token = manager.token("condor@lab", "ADVERTISE_STARTD", "ADVERTISE_MASTER")
    worker.path("/etc/condor/tokens.d/pool").write_text(f"\ufeff# for the pool\r\n{token}\r\n")
    worker.root.run("condor_master", "-local-name", "wide")
    manager.alice.becomes("worker 5", "condor_status", "-af", "Machine", "Cpus")
    assert run_job(manager.alice) == ["62001", "worker"]


def test_a_users_own_pool_takes_others_jobs_only_on_trust(site):
    home, other = site.host("home"), site.host("other")
    alice = home.alice
    alice.run("kuntur", "pool", "init", "--no-ep", "--listen", f"{home.address}:{PORT}")

    def invite(*options, **expected):
        return alice.run("kuntur", "pool", "invite", "--role", *options, **expected)

    for options in (["user"], ["user", "--user", "bob"], ["login"], ["flock"]):
        assert "--trust" in invite(*options, status=1).stderr
    assert "for alice alone" in other.bob.run("kuntur", "pool", "join", invite("ap").stdout, status=1).stderr

    for_machines = invite("ep").stdout
    assert "join again with --shared-fs" in other.alice.output("kuntur", "pool", "join", for_machines)
    status = other.alice.output("kuntur", "pool", "status")
    assert f"in the pool at {home.address}:{PORT}" in status and "DAEMON_LIST" not in status
    assert "invite --role user" in other.alice.run("kuntur", "run", "true", status=1).stderr
    said = other.bob.output("kuntur", "pool", "join", for_machines)
    assert "so this one is other-2" in said and "only bob's jobs" in said
    assert run_job(alice, 'rank = Machine == "other-2"') == ["62001", "other"]

    home.bob.run("kuntur", "pool", "join", invite("user", "--trust").stdout)
    job = home.bob.submit(
        'executable = /usr/bin/id\narguments = -un\noutput = out\nrequirements = Machine == "other"\nqueue',
        "-spool",
    )
    home.bob.becomes("bob 4", "condor_q", "-af", "Owner", "JobStatus")
    home.bob.run("condor_transfer_data", job)
    assert (home.bob.folder / "out").read_text() == "alice\n"

    assert "--shared-fs" not in other.alice.output("kuntur", "pool", "join", for_machines, "--shared-fs")
    alice.becomes("home", "condor_status", "-constraint", 'Name == "slot1@other"', "-af", "FileSystemDomain")
