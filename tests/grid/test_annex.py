"""Annexes from a personal pool, on real Slurm, real HTCondor and real sshd."""

import json
import re

import pytest
from support.clusters import SSH_PORT, Cluster
from support.components import require
from support.waiting import wait_until

LOGIN = f"127.0.0.1:{SSH_PORT}"
NO_SLOTS = "DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD\nGRIDMANAGER_JOB_PROBE_INTERVAL = 2"
SMALL = ("--cpus", "1", "--mem_mb", "500")
TRAVELLING = "should_transfer_files = YES\n"
WHERE = f"{TRAVELLING}executable = where\noutput = $(Cluster).$(Process).out\nlog = $(Cluster).log\n"
SAVER = """
    [ ! -e saved ] || { cat saved; exit; }
    trap 'echo "saved by $ANNEX" >saved; exit' TERM
    ANNEX=$(sed -n 's/^AnnexName = //p' $_CONDOR_MACHINE_AD)
    touch $1; while :; do sleep .1; done
"""


def prepared(login):
    login.script("where", "sed -n 's/^AnnexName = //p' $_CONDOR_MACHINE_AD")
    login.script("saver", SAVER)
    return login


@pytest.fixture(scope="module")
def user(slurm):
    login = prepared(slurm.login(NO_SLOTS))
    yield login
    login.stop()


def annex(user, verb, *arguments, **options):
    port = ["--listen", "127.0.0.1:7618"] * (verb in ("create", "add"))
    return user.run("kuntur", "annex", verb, *arguments, *port, **options)


def states(user, name):
    found = json.loads(annex(user, "status", "--json").stdout)
    return [pilot["state"] for each in found if each["name"] == name for pilot in each["pilots"]]


def assert_nothing_is_left(user):
    user.becomes("", "condor_q", "-af", "ClusterId")
    user.becomes("", "pgrep", "-f", "[k]untur.grid.annex|[k]untur.ep$")
    wait_until(lambda: not user.cluster.leftovers())


def test_a_dag_runs_on_an_annex_in_slurm_that_grows_and_shrinks(user):
    annex(user, "create", "grow", "main@slurm", *SMALL, "--max-nodes", "2", "--idle-time", "4")
    user.script("meet", f"touch {user.folder}/$1; until [ -e {user.folder}/$2 ]; do sleep .1; done")
    (user.folder / "where.sub").write_text(f"{WHERE}output = $(JOB).out\nqueue")
    (user.folder / "meet.sub").write_text("executable = meet\narguments = $(JOB) $(other)\nqueue")
    nodes = "JOB A where.sub\nJOB B meet.sub\nJOB C meet.sub\nJOB D where.sub\n"
    nodes += 'VARS B other="C"\nVARS C other="B"\n'
    (user.folder / "diamond.dag").write_text(f"{nodes}PARENT A CHILD B C\nPARENT B C CHILD D\n")
    user.run("condor_submit_dag", "diamond.dag")
    user.finish("diamond.dag.dagman.log")
    assert [(user.folder / f"{node}.out").read_text() for node in "AD"] == ['"grow"\n'] * 2
    assert user.output("condor_history", "-const", "JobUniverse == 7", "-af", "ExitCode") == "0"
    wait_until(lambda: states(user, "grow") == ["dormant", "dormant"])
    assert user.output("squeue", "-h") == ""
    annex(user, "shutdown", "grow")
    assert not list(user.folder.glob("kuntur/annexes/*"))


def test_jobs_checkpoint_near_the_end_and_go_on_over_ssh(user):
    saving = f"executable = saver\narguments = {user.folder}/started\nlog = saver.log\noutput = saver.out\n"
    job = user.submit(f"{saving}{TRAVELLING}when_to_transfer_output = ON_EXIT_OR_EVICT\nqueue")
    annex(user, "create", "brief", "slurm", "--login-host", LOGIN, *SMALL, "--lifetime", "30")
    wait_until((user.folder / "started").exists)
    assert re.search(r"1 of 1 pilot attached, running 1 job\n", annex(user, "status", "brief").stdout)
    assert "use `kuntur annex add`" in annex(user, "create", "brief", "slurm", status=1).stderr
    wait_until(lambda: not states(user, "brief"))
    assert user.output("condor_q", job, "-af", "JobStatus") == "1"

    (user.folder / "aimed.sub").write_text(f"{WHERE}log = aimed.log\nqueue")
    user.run("htcondor", "job", "submit", "aimed.sub", "--annex-name", "other")
    annex(user, "create", "hosts", "ssh", "--login-host", LOGIN, *SMALL)
    user.finish("saver.log")
    assert (user.folder / "saver.out").read_text() == 'saved by "brief"\n'
    assert user.events("aimed.log") == [0]
    user.run("condor_rm", "-const", "TargetAnnexName =!= undefined")
    annex(user, "shutdown", "hosts")
    assert_nothing_is_left(user)


@pytest.mark.parametrize(("given", "offered"), [("", "0"), ("export CUDA_VISIBLE_DEVICES=2", "GPU-c2223334")])
def test_a_pilot_offers_only_the_gpus_that_slurm_gave_it(user, given, offered):
    """This Slurm has none to give, so sbatch passes on the variable that it would set."""
    (user.folder / "gpus.config").write_text("use FEATURE : GPUs\nGPU_DISCOVERY_EXTRA = -simulate:4,4\n")
    user.script("cards", "sed -n 's/^DetectedGPUs = //p' $_CONDOR_MACHINE_AD")
    job = user.submit(f"{WHERE}executable = cards\nqueue")
    annex(user, "create", "cards", "slurm", *SMALL, "--config", "gpus.config", "--setup", given)
    user.finish(f"{job}.log")
    annex(user, "shutdown", "cards")
    assert (user.folder / f"{job}.0.out").read_text().strip('"\n') == offered
    assert_nothing_is_left(user)


def test_a_pilots_jobs_have_chirp(user):
    user.script("chirper", "$_CONDOR_BIN/condor_chirp get_job_attr Colour")
    job = user.submit(f'{WHERE}executable = chirper\n+Colour = "red"\n+WantIOProxy = true\nqueue')
    annex(user, "create", "chirp", "slurm", *SMALL)
    user.finish(f"{job}.log")
    annex(user, "shutdown", "chirp")
    assert (user.folder / f"{job}.0.out").read_text().strip() == '"red"'
    assert_nothing_is_left(user)


def test_a_job_is_evicted_when_slurm_ends_its_pilot(user):
    job = user.submit("executable = /bin/sleep\narguments = 600\nlog = cut.log\nqueue")
    annex(user, "create", "cut", "slurm")
    user.becomes("1", "condor_q", job, "-af", "NumJobStarts")
    user.run("scancel", "--me")
    user.becomes("1", "condor_q", job, "-af", "JobStatus")
    wait_until(lambda: states(user, "cut") == ["failed"])
    assert "CANCELLED" in annex(user, "status", "cut").stdout
    annex(user, "add", "cut", "ssh", "--login-host", LOGIN)
    user.becomes("2", "condor_q", job, "-af", "NumJobStarts")
    annex(user, "shutdown", "cut")
    assert user.events("cut.log") == [0, 1, 4, 1, 4]
    user.run("condor_rm", job)
    assert_nothing_is_left(user)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["no;such@slurm"], "invalid partition specified: no;such"),
        (["slurm", "--login-host", LOGIN, "--login-name", "nobody"], "Permission denied"),
        (["slurm", "--login-host", "127.0.0.1:1"], "Connection refused"),
        (
            ["ssh", "--login-host", LOGIN, "--python", "/no/$(such)"],
            r"no Python 3.11.*/no/\$\(such\): not found",
        ),
        (["slurm", "--setup", "sbatch() { no-sbatch; }; squeue() { no-squeue; }"], "no-squeue: not found"),
    ],
)
def test_the_target_is_quoted_and_nothing_is_left(user, arguments, words):
    assert re.search(words, annex(user, "create", "wrong", *arguments, status=1).stderr)
    assert not list(user.folder.glob("kuntur/annexes/wrong*/*"))
    assert_nothing_is_left(user)


def test_a_user_of_a_shared_pool_gets_a_credential_that_opens_nothing_else(slurm):
    root = slurm.login("CONDOR_IDS = 65534.65534\nLOCAL_DIR = $(CONFIG_ROOT)/state", "root")
    root.run("kuntur", "pool", "init", "--listen", "127.0.0.1:7800", "--no-ep")
    user = prepared(slurm.login())
    user.environ["CONDOR_CONFIG"] = str(root.folder / "kuntur/condor_config")
    try:
        user.run("kuntur", "annex", "create", "mine", "slurm", *SMALL)
        cluster = user.submit(f"{WHERE}queue")
        user.finish(f"{cluster}.log")
        assert user.output("squeue", "-h", "-o", "%u") == user.user
        [held] = user.folder.glob("kuntur/annexes/*/*/identity/home")
        shown = ["--cert", held / "host.pem", "--key", held / "host.key"]
        for port, words in (
            (7800, "serves only at its own pool's access points"),
            (7801, "lacks the level READ"),
        ):
            assert words in user.output(require("curl"), "-sk", *shown, f"https://127.0.0.1:{port}/v1/status")
        user.run("kuntur", "annex", "shutdown", "mine")
    finally:
        root.stop()


def test_jobs_run_on_glide_ins_in_htcondor(tmp_path):
    tuned = tmp_path / "tuned.config"
    tuned.write_text("NEGOTIATOR_INTERVAL = 1\nNEGOTIATOR_CYCLE_DELAY = 1\nSCHEDD_MIN_INTERVAL = 0\n")
    with Cluster("htcondor", "pool", "-c", str(tuned)) as theirs:
        user = prepared(theirs.login(NO_SLOTS))
        setup = f"export CONDOR_CONFIG={theirs.environ['CONDOR_CONFIG']}"
        try:
            annex(user, "create", "glide", "condor", *SMALL, "--setup", setup, "--project", 'a"$(b)')
            cluster = user.submit(f"{WHERE}queue 3")
            user.finish(f"{cluster}.log")
            assert {each.read_text() for each in user.folder.glob(f"{cluster}.*.out")} == {'"glide"\n'}
            their_queue = (
                "sh",
                "-c",
                f"{setup}; PATH=${{PATH#*:}}; condor_q -af JobStatus RequestMemory ProjectName",
            )
            assert user.output(*their_queue) == '2 500 a"$(b)'

            grid = f'universe = grid\ngrid_resource = batch condor\n+BatchSetup = "{setup}"\nlog = grid.log\n'
            user.script("work", "echo made >made; exit 4")
            job = user.submit(f"{grid}executable = work\nqueue")
            user.finish("grid.log")
            assert user.output("condor_history", job, "-af", "ExitCode") == "4"
            assert (user.folder / "made").read_text() == "made\n"

            annex(user, "shutdown", "glide")
            assert user.output(*their_queue) == ""
            assert_nothing_is_left(user)
        finally:
            user.stop()
