"""Jobs of the grid universe, in real Slurm and over real ssh."""

import re

import pytest
from support.clusters import SSH_PORT
from support.waiting import wait_until

LOGIN = f"127.0.0.1:{SSH_PORT}"
NASTY = "a b;$(touch pwned)`id`*"


@pytest.fixture(scope="module")
def user(slurm):
    login = slurm.login(
        "GRIDMANAGER_JOB_PROBE_INTERVAL = 1\nDAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD"
    )
    login.script(
        "gate",
        'trap "echo warned >$1.warned; exit" TERM; echo ran >>$1.runs; until [ -e $1 ]; do sleep .1; done',
    )
    yield login
    login.stop()


def submit(user, *lines, resource="batch slurm"):
    text = "\n".join(
        ["universe = grid", f"grid_resource = {resource}", "log = $(Cluster).log", *lines, "queue"]
    )
    return user.submit(text)


def gated(user, name, *lines, **options):
    return submit(user, "executable = gate", f"arguments = {user.folder}/{name}", *lines, **options)


def ended(user, job, *attributes):
    user.finish(f"{job}.log")
    return user.output("condor_history", job, "-af", *attributes)


def held_for(user, job):
    user.becomes("5", "condor_q", job, "-af", "JobStatus")
    reason = user.output("condor_q", job, "-af", "HoldReasonCode", "HoldReason")
    user.run("condor_rm", job)
    return reason


def assert_nothing_is_left(user):
    user.becomes("", "squeue", "-h")
    wait_until(lambda: not user.cluster.leftovers())


@pytest.mark.parametrize("resource", ["batch slurm", f"batch slurm {LOGIN}", f"batch ssh {LOGIN}"])
def test_files_text_and_the_exit_code_cross(user, resource):
    folder = user.folder / re.sub(r"\W", "", resource)
    user.run("mkdir", "-p", folder / "data")
    for name in ("data/deep", "in put", "stdin"):
        (folder / name).write_text(f"{name}\n")
    user.script(
        "work", 'cat "in put" data/deep - >"-new one"; printf "%s\\n" "$1" "$X"; echo oops >&2; exit 137'
    )
    text = NASTY.replace("$", "$(DOLLAR)")
    job = submit(
        user, "executable = work", f"initialdir = {folder}", f"log = {user.folder}/$(Cluster).log",
        f"arguments = \"'{text}'''\"", f"environment = \"X='{text}'\"", "input = stdin", "output = out",
        "error = err", "transfer_input_files = in put, data", resource=resource,
    )  # fmt: skip
    assert ended(user, job, "ExitCode", "ExitBySignal", "NumJobStarts") == "137 false 1"
    assert user.events(f"{job}.log") == [0, 27, 1, 5]
    made = {
        each.name: each.read_text()
        for each in folder.iterdir()
        if each.name not in ("data", "in put", "stdin")
    }
    assert made == {"out": f"{NASTY}'\n{NASTY}\n", "err": "oops\n", "-new one": "in put\ndata/deep\nstdin\n"}
    assert_nothing_is_left(user)


def test_listed_outputs_are_remapped_and_a_missing_one_holds(user):
    user.script("make", "mkdir -p tree/sub; echo 1 >tree/sub/leaf; echo 2 >one; echo 3 >unlisted; echo said")
    common = ["executable = make", "output = made.out"]
    good = submit(user, *common, "transfer_output_files = tree, one", 'transfer_output_remaps = "one=a/b"')
    assert ended(user, good, "ExitCode") == "0"
    assert [(user.folder / name).read_text() for name in ("tree/sub/leaf", "a/b")] == ["1\n", "2\n"]
    assert not (user.folder / "unlisted").exists()
    (user.folder / "made.out").unlink()
    assert re.match(
        "12 .*absent.*No such file", held_for(user, submit(user, *common, "transfer_output_files = absent"))
    )
    assert (user.folder / "made.out").read_text() == "said\n"


def test_requests_become_options_and_a_signal_is_told_from_a_code(user):
    user.script("show", "scontrol show job $SLURM_JOB_ID >shown; kill -9 $$")
    asked = ["request_cpus = 2", "request_memory = 300", "batch_runtime = 90", "batch_queue = main"]
    job = submit(
        user,
        "executable = show",
        *asked,
        "batch_project = astro",
        "batch_extra_submit_args = --comment 'a; b'",
    )
    assert ended(user, job, "ExitBySignal", "ExitSignal") == "true 9"
    shown = (user.folder / "shown").read_text()
    for option in (
        "CPUs/Task=2",
        "MinMemoryNode=300M",
        "TimeLimit=00:02:00",
        "Partition=main",
        "Account=astro",
        "Comment=a; b",
    ):
        assert option in shown


@pytest.mark.parametrize("resource", ["batch slurm", f"batch ssh {LOGIN}"])
def test_hold_release_and_remove(user, resource):
    name = resource.split()[1]
    job, runs = gated(user, name, resource=resource), user.folder / f"{name}.runs"
    user.becomes("2", "condor_q", job, "-af", "JobStatus")
    wait_until(runs.exists)
    user.run("condor_hold", job)
    user.run("condor_release", job)
    wait_until(lambda: runs.read_text() == "ran\nran\n")
    assert (user.folder / f"{name}.warned").exists()
    user.becomes("2", "condor_q", job, "-af", "NumJobStarts")
    user.run("condor_rm", job)
    assert ended(user, job, "JobStatus") == "3"
    assert user.events(f"{job}.log") == [0, 27, 1, 4, 12, 13, 27, 1, 4, 9]
    assert_nothing_is_left(user)


def test_a_logins_defaults_for_slurm_hide_no_job(user):
    defaults = "SQUEUE_PARTITION=shut SQUEUE_ACCOUNT=other SCANCEL_STATE=PENDING SBATCH_WAIT=1"
    job = gated(user, "filtered", f'+BatchSetup = "export {defaults}"')
    user.becomes("2", "condor_q", job, "-af", "JobStatus")
    wait_until((user.folder / "filtered.runs").exists)
    user.run("condor_rm", job)
    assert ended(user, job, "JobStatus") == "3"
    assert user.events(f"{job}.log") == [0, 27, 1, 4, 9]
    assert (user.folder / "filtered.warned").exists()
    assert_nothing_is_left(user)


def test_a_folder_whose_name_slurm_would_read_as_a_pattern(user):
    setup = f"""+BatchSetup = "KUNTUR_GRID_DIR={user.folder}/5%j" """
    assert ended(user, submit(user, "executable = /bin/true", setup), "ExitCode") == "0"


@pytest.mark.parametrize("words", ["--clusters=other", "-M other", "--array 1-3", "--test-only"])
def test_an_option_that_would_lose_the_job_is_refused(user, words):
    job = submit(user, "executable = /bin/true", f"batch_extra_submit_args = {words}")
    assert f"with {words.split()[0]} cannot be followed" in held_for(user, job)


def test_a_job_that_waits_there_is_idle_and_says_why(user):
    job = gated(user, "never", "batch_queue = shut")
    wait_until(lambda: "PENDING (PartitionDown)" in user.output("condor_q", job, "-af", "PhaseReason"))
    assert user.output("condor_q", job, "-af", "JobStatus", "Phase") == "1 queued elsewhere"
    user.run("condor_rm", job)
    assert ended(user, job, "RemoteWallClockTime") == "0.0"
    assert user.events(f"{job}.log") == [0, 27, 9]
    assert_nothing_is_left(user)


def test_what_goes_wrong_there_comes_back_in_its_words(user):
    partition = gated(user, "never", "batch_queue = no;such$(DOLLAR)(touch pwned)")
    program = submit(user, "executable = /no/such", "transfer_executable = false")
    url = gated(user, "never", "transfer_input_files = https://example.invalid/a")
    cancelled = gated(user, "cancelled")
    assert "invalid partition specified: no;such$(touch pwned)" in held_for(user, partition)
    assert "Cannot execute /no/such" in held_for(user, program)
    assert "URLs are not supported" in held_for(user, url)
    wait_until((user.folder / "cancelled.runs").exists)
    user.run("scancel", "--me")
    assert "CANCELLED" in held_for(user, cancelled)
    assert_nothing_is_left(user)


def test_a_refused_login_makes_the_resource_unavailable(user):
    job = gated(user, "never", resource=f"batch slurm nobody@{LOGIN}")
    user.becomes(
        "2", "condor_status", "-grid", "-const", "NumJobs > 0", "-af", "GridResourceUnavailableTimeReasonCode"
    )
    assert "Permission denied" in user.output("condor_status", "-grid")
    assert re.match("1 .*Permission denied", user.output("condor_q", job, "-af", "JobStatus", "PhaseReason"))
    user.run("condor_rm", job)
    assert user.events(f"{job}.log") == [0, 26, 9]


@pytest.mark.parametrize(
    "resource", ["batch pbs", "arc ce.example", "batch slurm -oProxyCommand=id", "batch ssh"]
)
def test_other_resources_are_refused_at_once(user, resource):
    text = f"universe = grid\ngrid_resource = {resource}\nexecutable = gate\nqueue"
    assert re.search(
        "not supported|not of the form|needs a host", user.run("condor_submit", input=text, status=1).stderr
    )


@pytest.mark.parametrize("fate", ["kill -9 $(cat ap.pid)", "echo Socket timed out >&2"])
def test_a_submission_whose_answer_is_lost_is_not_doubled(user, fate):
    name = fate.split()[0]
    (user.folder / "ap.pid").write_text(str(user.pid("ap")))
    (user.folder / name).mkdir()
    user.script(
        f"{name}/sbatch",
        f'/usr/bin/sbatch "$@" >/dev/null; cd {user.folder}; echo >>{name}.calls; {fate}; exit 1',
    )
    job = gated(user, f"{name}.gate", f'+BatchSetup = "PATH={user.folder}/{name}:$PATH"')
    wait_until(lambda: user.output("condor_q", job, "-af", "JobStatus", status=None) == "2")
    (user.folder / f"{name}.gate").touch()
    assert ended(user, job, "ExitCode") == "0"
    assert user.events(f"{job}.log") == [0, 27, 1, 5]
    assert [(user.folder / f"{name}.{it}").read_text() for it in ("calls", "gate.runs")] == ["\n", "ran\n"]


def test_a_task_that_reaches_the_system_twice_runs_once(user):
    (user.folder / "twice").mkdir()
    user.script("twice/sbatch", '/usr/bin/sbatch "$@" >/dev/null; exec /usr/bin/sbatch "$@"')
    job = gated(user, "twice.gate", f'+BatchSetup = "PATH={user.folder}/twice:$PATH"')
    user.becomes("2", "condor_q", job, "-af", "JobStatus")
    wait_until(lambda: len(user.output("squeue", "-h").splitlines()) == 1)
    (user.folder / "twice.gate").touch()
    assert ended(user, job, "ExitCode") == "0"
    assert (user.folder / "twice.gate.runs").read_text() == "ran\n"
