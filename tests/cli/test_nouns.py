"""`kuntur NOUN VERB`: loading, completion, and the verbs on jobs, job sets and roles."""

import json
import os
import sys

import pytest
from support import run
from support.commands import call, rows

from kuntur.classad import Ad
from kuntur.cli.job_status import sentences
from kuntur.cli.jobset_file import read_job_set
from kuntur.cli.main import NOUNS, main
from kuntur.client.job_facts import facts_of
from kuntur.config import ConfigError

SET = """# A survey
name = Survey
iterator = table field, depth {
  north,1

  south 2
}
job x=field,y=depth one.sub
job {
  executable = /bin/echo
  arguments = plot $(field)
  queue a in (
    ignored
  )
  log = log
}
"""


def test_a_noun_loads_no_other():
    script = "import sys; from kuntur.cli.main import main; main(); print(*sys.modules)"
    loaded = set(run(sys.executable, "-c", script, "eventlog", "read", os.devnull).stdout.split())
    assert "kuntur.cli.eventlog" in loaded
    assert not loaded & {"kuntur.cli.pool", "kuntur.cli.dag", "kuntur.cli.job", "rich", "aiohttp"}


@pytest.mark.parametrize("noun", NOUNS)
def test_each_noun_explains_itself_and_refuses_in_one_line(noun):
    assert call(main, noun, "--help").startswith("Usage: ")
    assert call(main, noun, "--no-such-option", status=2).count("\n") == 1
    assert "...\n" not in call(main, noun, "--help").partition("Commands:")[2]


def test_the_list_of_nouns_cuts_no_summary_short():
    assert "...\n" not in call(main, "--help").partition("Commands:")[2]


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("why 12", "Did you mean `kuntur job why`?"),
        ("submit a.sub", "Did you mean `condor_submit` or `kuntur job submit` or"),
        ("q", "Did you mean `condor_q`?"),
        ("help", "Did you mean `kuntur --help`?"),
        ("dashbord", "Did you mean 'dashboard'?"),
        ("pool init", "'--listen'. Where other machines reach this one. Give it as HOST:PORT."),
        ("pool invite", "Give it as ep|ap|login|flock|user."),
    ],
)
def test_a_guess_at_a_command_is_told_what_to_type(words, hint):
    assert hint in call(main, *words.split(), status=2)


@pytest.mark.parametrize("program", ["kuntur", "htcondor"])
def test_bash_completes_verbs_and_options(program):
    script = f"""
        eval "$({program} --show-completion bash)"
        COMP_WORDS=({program} job st) COMP_CWORD=2; _{program}_completion {program}; echo $COMPREPLY
        COMP_WORDS=({program} job status --sk) COMP_CWORD=3; _{program}_completion {program}; echo $COMPREPLY
    """
    assert run("bash", "-c", script).stdout.split() == ["status", "--skip-history"]


def test_a_running_jobs_status_counts_its_present_run_as_goodput():
    now, hour = 1_000_000, 3600
    ad = Ad(
        {"ClusterId": 123, "ProcId": 45, "JobStatus": 2, "RemoteHost": "slot1@exec221", "NumJobStarts": 3}
    )
    ad.update(QDate=now - 3.6 * hour, ShadowBday=now - 2.1 * hour, RemoteWallClockTime=0.5 * hour)
    ad.update(
        CommittedTime=hour, JobLastCheckpointTime=now - 1.1 * hour, MemoryUsage=2560, RequestMemory=4096
    )
    assert list(sentences(facts_of(ad, now), now)) == [
        "Job 123.45 is currently running on host exec221.",
        "It started running again 2.1 hours ago.",
        "It was submitted 3.6 hours ago.",
        "Its current memory usage is 2.5 GB out of 4.0 GB requested.",
        "It has restarted 2 times.",
        "Goodput is 81% (30.0 minutes badput, 2.1 hours goodput).",
    ]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("name = a\njob {\n", "line 2: this { has no end"),
        ("name = a\nname = b", "line 2: a job set has one name"),
        ("name = a\njob {\n}", "has no iterator"),
        ("iterator = table a {\n\n}", "line 1: the table has no rows"),
        ("iterator = table a,b {\n1;2\n}", "line 1: .* semicolons"),
        ("job absent.sub", "line 1: cannot read absent.sub"),
        ("executable = /bin/true", "line 1: .* is not `name = NAME`"),
    ],
)
def test_a_job_sets_mistakes_are_located(tmp_path, text, complaint):
    (tmp_path / "a.set").write_text(text)
    with pytest.raises(ConfigError, match=complaint):
        read_job_set(str(tmp_path / "a.set"))


def test_job_sets(pool):
    def said(*words):
        return json.loads(pool.output("kuntur", "jobset", *words, "--json"))

    (pool.folder / "a.set").write_text(SET, encoding="utf-8-sig", newline="\r\n")
    (pool.folder / "one.sub").write_text(
        "executable = /bin/echo\narguments = $(x) $(y)\nhold = true\nqueue 9"
    )
    (pool.folder / "bad.set").write_text(SET.replace("log = log", "request_memory = 1 +"))
    assert "bad.set, line 15" in pool.run("kuntur", "jobset", "submit", "bad.set", status=1).stderr
    assert said("list") == []
    held, _ = said("submit", "a.set")["clusters"]
    pool.finish("log")
    assert pool.output("condor_q", held, "-af", "Args") == "north 1\nsouth 2"
    totals = said("status", "Survey")["totals"]
    assert (totals["held"], totals["completed"], totals["idle"]) == (2, 2, 0)
    assert rows(pool.output("condor_q", "-jobset", "-af", "JobSetName", "NumHeld")) == ["Survey 2"]
    assert said("remove", "Survey") == {"removed": 2}
    pool.becomes("", "condor_q", "-af", "ClusterId")
    assert len(said("submit", "a.set")["clusters"]) == len(said("status", "Survey")["clusters"]) == 2


def test_a_jobs_verbs_and_the_roles(pool):
    def said(*words):
        return json.loads(pool.output("kuntur", *words, "--json"))

    pool.script("talk", f"echo hi; echo ho >&2; until [ -e {pool.folder}/go ]; do sleep 0.05; done; exit 3")
    commands = "executable = talk\nshould_transfer_files = yes\noutput = o\nerror = e\nlog = log\nqueue"
    assert pool.output("kuntur", "job", "submit", "-", input=commands) == "Job 1 was submitted."
    pool.becomes("ho", "kuntur", "job", "error", 1)
    assert said("job", "status", 1)["status"] == "running"
    [access_point], [manager] = said("ap", "status"), said("cm", "status")
    assert (access_point["health"], access_point["running"], manager["machines"]) == ("Good", 1, 1)
    pool.becomes("1.0", "condor_who", "-af", "JobId")
    assert "Busy" in [slot["activity"] for slot in said("ep", "status")]
    assert "IsReady = true" in pool.output("condor_who", "-wait:30", 'STARTD_State == "Ready"')
    assert "1.0" in pool.output("condor_q", "-nobatch", "-schedd-constraint", "true")
    assert pool.output("condor_reschedule") == 'Sent "Reschedule" command to local schedd'
    (pool.folder / "go").touch()
    pool.finish("log")
    assert pool.output("kuntur", "job", "out", 1, "--follow") == "hi"
    assert "Its exit code was 3." in pool.output("kuntur", "job", "status", "1.0")
    assert said("job", "log", 1)[-1]["ReturnValue"] == 3
    pool.run("condor_history", "-extract", "mine", 1)
    assert pool.output("condor_history", "-file", "mine", "-af", "ExitCode") == "3"


def test_a_reason_cannot_steer_the_terminal(pool):
    job = pool.submit("executable = /bin/true\nrequirements = false\nqueue")
    pool.run("condor_hold", job, "-reason", "a\x1b[2Jb")
    for command in ("kuntur job status", "kuntur job why", "condor_q -analyze"):
        assert "a\\x1b[2Jb" in pool.output(*command.split(), job)
