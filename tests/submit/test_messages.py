import pytest

from kuntur.config import ConfigError

RUN = "executable = run.sh\n"


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("request_memory = 4 bananas", "request_memory = 4 bananas: expected a size such as 512 MB"),
        ("request_memory = 2GB # plenty", "a comment needs a line of its own"),
        ("request_memory = 1,024", "write a number without commas"),
        ("request_memory = 1,5 GB", "a fraction with a point"),
        ("request_memroy = 2 GB", "Did you mean request_memory?"),
        ("request_disk = -5", "expected a size"),
        ("RequestMemory = 99999999999999999999 T", "too large"),
        ('requirements = OpSys = "LINUX"', "compare with == rather than ="),
        ("requirements = (Memory > 1", "the parentheses do not pair up"),
        ("requirements = Requirements && HasA", "did you mean $(requirements)?"),
        ("+Project = \u201cphysics\u201d", "write straight quotes"),
        ("+Note = two words", 'if it is text, write "two words"'),
        pytest.param('+Note = "' + '\\"' * 100_000 + "x", "a double quote is not closed", id="many quotes"),
        ("+Note = 1;", "does not end with a semicolon"),
        ("universe = chocolate", "expected one of vanilla, local, scheduler"),
        ("hold = perhaps", "expected true or false"),
        ("kill_sig = TERM", "such as SIGTERM"),
        ("cron_minute = 75", "from 0 to 59"),
        ('arguments = say "hi"', "put double quotes around the whole list"),
        ('arguments = "it\'s"', "a single quote is not closed"),
        ("environment = A=1;B", "'B' is not of the form NAME=value"),
        ("executable = rnu.sh", "did you mean run.sh?"),
        ("executable = sh", "PATH is not searched, so write /bin/sh"),
        ("executable = run.sh 5", "arguments go on a line `arguments = ...`"),
        ('executable = "run.sh"', "without quotes"),
        ("executable = .", "is not a file"),
        ("initialdir = absent", "there is no folder"),
        ("input = absent.txt", "there is no "),
        ("transfer_input_files = *.csv", "wildcards work only in `queue ... matching`"),
        pytest.param("output = " + "a/" * 100_000 + "o", "a path may have 4095 characters", id="long path"),
        ("output = .", "is a folder"),
        ("log = run.sh/job.log", "run.sh is not a folder"),
        ("mount_under_scratch = /tmp", "only for a job with a container_image"),
        ("x509userproxy = run.hs", "did you mean run.sh"),
        ("please run this", "write NAME = VALUE"),
        ("request memory = 1", "must be one word"),
        ("output\u00a0= o", "is not a"),
        ("JOB A a.sub", "for condor_submit_dag"),
        ("queue = 5", "write `queue 10`"),
        ("queue many", "is not a number of jobs"),
        ("queue x in (a", "close it with ')'"),
        ("queue x in [::0] (a)", "step must be 1 or more"),
        ("queue x, X in (a)", "listed twice"),
        ("queue from absent.txt", "cannot read items from absent.txt"),
        ("queue a, b from (x;1)", "divided by semicolons"),
        ("queue 3000000", "add a line `max_idle = 1000`"),
        ("queue 3000000000", "a cluster holds from 0 to 2,147,483,647 jobs"),
    ],
)
def test_a_mistake_names_the_file_the_line_and_the_fix(prepare, folder, line, advice):
    with pytest.raises(ConfigError) as raised:
        prepare(f"{RUN}{line}\nqueue\n", environ={"PATH": "/bin"})
    assert str(raised.value).startswith("job.sub, line 2: ")
    assert advice in str(raised.value)
    assert [path.name for path in folder.iterdir()] == ["run.sh"]


def test_a_mistake_in_a_later_job_names_that_job(prepare):
    with pytest.raises(
        ConfigError, match=r"line 2: priority = high: expected a whole number \(in job 1\.2\)"
    ):
        prepare(RUN + "priority = $(p)\nqueue p in 1 2 high\n")


def test_a_macro_cannot_bring_in_a_nul(prepare):
    with pytest.raises(ConfigError, match="the value of output holds a NUL"):
        prepare(RUN + "output = a$INT(0,%c)\nqueue\n")


def test_the_executable_is_not_looked_for_in_initialdir(prepare, folder):
    (folder / "area").mkdir()
    (folder / "area/tool").write_text("#!/bin/sh\n")
    with pytest.raises(ConfigError, match=f"does not start from initialdir, so write {folder}/area/tool"):
        prepare("executable = tool\ninitialdir = area\nqueue\n")


def test_a_script_saved_on_windows_is_refused(prepare, folder):
    (folder / "run.sh").write_bytes(b"#!/bin/sh\r\n")
    with pytest.raises(ConfigError, match=r"dos2unix run\.sh"):
        prepare(RUN + "queue\n")


def test_a_file_needs_a_queue_statement_and_a_program(prepare):
    with pytest.raises(ConfigError, match=r"^job\.sub: there is no queue statement"):
        prepare(RUN)
    with pytest.raises(ConfigError, match="line 1: the job has no program"):
        prepare("queue\n")


@pytest.mark.parametrize(
    ("lines", "warning"),
    [
        ("request_memroy = 2\nqueue", "Did you mean request_memory?"),
        (
            "requst_memory = 2 GB\nqueue",
            "the line 'requst_memory = 2 GB' was unused. Did you mean request_memory?",
        ),
        ("request_gpu = 1\nqueue", "Did you mean request_gpus?"),
        ("smaple = 1\narguments = $(sample)\nqueue", "Did you mean sample?"),
        ("zzz = 1\nqueue", "Is it a typo?"),
        ("batch_queue = long\nqueue", "does not apply to these jobs"),
        ("queue colour in red", "the queue variable 'colour' was unused"),
        ("queue matching *.none", "'*.none' matches nothing"),
        ("queue arguments, output from (\nTitle\nx,o\n)", "the item 'Title' has no value for output"),
        ("queue arguments, output from (x,o,)", "every item ends with a comma"),
        ("queue arguments, output from (San Jose,o)", "for CSV, write `from table(csv) FILE`"),
        ("manifest = true\nqueue", "has no effect in Kuntur"),
        ("+PreJobPrio1 = 2\nqueue", "has no effect in Kuntur"),
        ("periodic_hold = NumShadowExceptions > 2\nqueue", "Kuntur does not set NumShadowExceptions"),
        ("notify_user = never\nqueue", "write notification = never"),
        ("input = absent\nskip_filechecks = warn\nqueue", "there is no "),
    ],
)
def test_warnings(prepare, lines, warning):
    [said] = prepare(RUN + lines).warnings()
    assert said.startswith("job.sub, line 2: ")
    assert warning in said


def test_what_workflow_tools_send_draws_no_warning(prepare):
    lines = "machine_count = 1\nrequest_gpus = 0\nrequirements =\nJOB = a\nsize_b = 2\nsize_a = 1\n"
    assert prepare(f"{RUN}{lines}arguments = $(size_$(k))\nqueue k in a b\n").warnings() == []


@pytest.mark.parametrize("name", ["+PreCmd", "+WantParallelScheduling", "MY.EncryptExecuteDirectory"])
def test_what_is_not_supported_is_refused_also_as_an_attribute(prepare, name):
    with pytest.raises(ConfigError, match=r"line 2: .* Kuntur does not support"):
        prepare(f"{RUN}{name} = true\nqueue\n")
    assert prepare(f"{RUN}{name} = false\nqueue\n").warnings() == []


def test_a_dry_run_gives_the_ads_that_the_pool_cannot_run(prepare):
    [cluster] = prepare(RUN + "encrypt_execute_directory = true\nqueue\n", is_dry_run=True).clusters
    assert cluster.ad["EncryptExecuteDirectory"] is True


def test_a_site_can_turn_off_a_command_under_any_spelling(prepare):
    with pytest.raises(ConfigError, match="line 2: prio = 3: this site has turned the command off"):
        prepare(RUN + "prio = 3\nqueue\n", "EXTENDED_SUBMIT_COMMANDS = priority = error")
