"""A user's own pool, a shared entry point, and the real Slurm behind that."""

import json

import pytest
from support.waiting import wait_until

ADDRESS = "127.0.0.1:7700"
BRISK = "GRIDMANAGER_JOB_PROBE_INTERVAL = 1\n"


@pytest.fixture(scope="module")
def site(slurm):
    root = slurm.login(f"{BRISK}CONDOR_IDS = 65534.65534\nSCHEDD_NAME = ce@site\nuse ROLE : CE", "root")
    root.run("kuntur", "pool", "init", "--listen", ADDRESS, "--no-ep")
    yield root
    root.stop()


@pytest.fixture(scope="module")
def user(slurm, site):
    login = slurm.login(f"{BRISK}SEC_TOKEN_DIRECTORY = $(CONFIG_ROOT)/tokens")
    login.run("mkdir", "kuntur/tokens")
    yield login
    login.stop()


def test_a_job_passes_through_while_the_controller_is_stopped_and_started(user, site):
    user.script(
        "work",
        f"cat given >made; echo $SLURM_JOB_NAME; id -un\n"
        f"until [ -e {user.folder}/go ]; do sleep .1; done; exit 3",
    )
    (user.folder / "given").write_text("text\n")
    job = user.submit(f"""
        universe = grid
        grid_resource = condor ce@site {ADDRESS}
        executable = work
        transfer_input_files = given
        output = out
        log = log
        +ProjectName = "astro"
        +BatchExtraSubmitArgs = "--partition=shut"
        queue
    """)
    wait_until(lambda: "no token" in user.output("condor_q", job, "-af", "PhaseReason"))

    def unavailable():
        return site.output(
            "condor_status",
            "-grid",
            "-af",
            "GridResourceUnavailableTimeReasonCode",
            "GridResourceUnavailableTimeReason",
        )

    def usage():
        return [
            list(each.values())[:4] for each in json.loads(site.output("kuntur", "ce", "status", "--json"))
        ]

    user.run("slurm-controller", "stop")
    (user.folder / "kuntur/tokens/ce").write_text(
        site.output("condor_token_create", "-identity", user.user, "-authz", "WRITE")
    )
    wait_until(lambda: unavailable().startswith("1 "), describe=unavailable)
    assert "Unable to contact slurm controller" in unavailable()
    assert site.output("condor_q", "-allusers", "-af", "JobStatus") == "1\n1"
    assert usage() == [["astro", 0, 1, 0]]

    user.run("slurm-controller", "start")
    user.becomes("2", "condor_q", job, "-af", "JobStatus")
    assert usage() == [["astro", 1, 0, 0]]
    user.run("slurm-controller", "stop")
    wait_until(lambda: unavailable().startswith("1 "))
    site.kill("ap")
    (user.folder / "go").touch()
    user.run("slurm-controller", "start")

    user.finish("log")
    assert user.output("condor_history", job, "-af", "ExitCode", "NumJobStarts") == "3 1"
    assert [event for event in user.events("log") if event not in (25, 26)] == [0, 27, 1, 5]
    tag, account = (user.folder / "out").read_text().split()
    assert (tag[:7], account, (user.folder / "made").read_text()) == ("kuntur-", user.user, "text\n")
    site.becomes("", "condor_q", "-allusers", "-af", "ClusterId")
    assert site.output("condor_history", "-af", "JobStatus", "NumHolds") == "4 undefined\n4 undefined"
    assert usage() == [["astro", 0, 0, 1]]

    local = user.submit(
        f"universe = grid\ngrid_resource = condor ce@site {ADDRESS}\n"
        "remote_universe = local\nexecutable = work\nqueue"
    )
    user.becomes("5", "condor_q", local, "-af", "JobStatus")
    assert "only jobs of the vanilla universe" in user.output("condor_q", local, "-af", "HoldReason")


def test_a_spooled_job_gets_the_output_of_its_copy_in_the_pool(make_pool):
    pool = make_pool("DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR STARTD\nuse ROLE : CE(pool)")
    pool.script("work", "cat given >made; echo said")
    (pool.folder / "given").write_text("text\n")
    job = pool.submit("executable = work\ntransfer_input_files = given\noutput = out\nqueue", "-spool")
    pool.becomes(f"{job} 4 2.0", "condor_q", "-af", "ClusterId", "JobStatus", "RoutedToJobId")
    pool.run("condor_transfer_data", job)
    assert [(pool.folder / name).read_text() for name in ("made", "out")] == ["text\n", "said\n"]
