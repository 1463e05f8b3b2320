"""What `kuntur eventlog`, condor_userlog and condor_watch_q make of event logs."""

import csv
import json
import subprocess

import pytest
from support import run
from support.commands import call, rows

from kuntur.cli.condor import userlog, watch_q
from kuntur.cli.main import main
from kuntur.eventlog import Format, Style, events, render

T0 = 1_700_000_000
FORMULA = "=HYPERLINK(1)"


def ended(job, at, code, cpu_s=0):
    return events.terminated(job, at, events.Exit(code), events.Usage(cpu_s), events.Usage(cpu_s))


STORY = [
    *(events.submitted((1, proc), T0, "<ap>") for proc in range(3)),
    events.executing((1, 0), T0, "<a:9618?x=y>", "slot1@a", {"Site": FORMULA}),
    events.evicted((1, 0), T0 + 600, events.Usage(60)),
    events.executing((1, 0), T0 + 700, "<b>", "slot1@b", {"Site": "Hill"}),
    ended((1, 0), T0 + 2500, 0, 900),
    started := events.executing((1, 1), T0, "<b>", "slot2@b"),
    events.job_ad_information(started, {"Site": "Hill"}),
    ended((1, 1), T0 + 60, 2),
    events.held((1, 2), T0 + 5, "because", 1),
]


def write(path, story, form=Format.TEXT):
    with open(path, "a") as file:
        file.writelines(render(event, Style(form)) for event in story)
    return path


@pytest.fixture
def log(tmp_path):
    return write(tmp_path / "log", STORY)


@pytest.mark.parametrize("form", Format)
def test_jobs_are_summed_up_once_however_many_logs_tell_of_them(tmp_path, log, form):
    jobs = json.loads(call(main, "eventlog", "read", "--json", log, write(tmp_path / "copy", STORY, form)))
    keys = ("Job ID", "Status", "Host", "Evictions", "Wall Time", "Good Time", "CPU Usage")
    assert [[job[key] for key in keys] for job in jobs] == [
        ["1.0", "completed", "slot1@b", 1, 2400, 1800, 960],
        ["1.1", "completed", "slot2@b", 0, 60, 60, 0],
        ["1.2", "held", "ap", 0, 0, 0, 0],
    ]


def test_each_run_counts_for_its_own_site_and_csv_holds_no_formula(log):
    table = list(csv.reader(call(main, "eventlog", "read", "-csv", "-group-by", "site", log).splitlines()))
    assert table[1:] == [
        [f"'{FORMULA}", "1", "600", "0", "60", "1", "0", "0"],
        ["Hill", "0", "1860", "1860", "900", "2", "1", "1"],
    ]


def test_a_file_that_is_no_log_earns_a_warning():
    assert "Is it an event log?" in run("kuntur", "eventlog", "read", __file__).stderr


def test_follow_shows_each_change(log):
    with subprocess.Popen(
        ["kuntur", "eventlog", "follow", "--json", log], stdout=subprocess.PIPE
    ) as follower:
        try:
            assert [json.loads(follower.stdout.readline())["Job ID"] for _ in range(3)] == [
                "1.0",
                "1.1",
                "1.2",
            ]
            write(log, [events.released((1, 2), T0 + 9000)])
            assert json.loads(follower.stdout.readline())["Status"] == "idle"
        finally:
            follower.terminate()


def test_userlog_gives_goodput_by_host_and_job(log):
    assert rows(call(userlog.main, "-total", log))[1:] == [
        "a 0+00:10 0+00:00 0+00:00 0+00:10 0+00:10 0.0% 0.0%",
        "b 0+00:31 0+00:31 0+00:15 0+00:15 0+00:00 100.0% 48.4%",
        "1.0 0+00:40 0+00:30 0+00:15 0+00:20 0+00:10 75.0% 50.0%",
        "1.1 0+00:01 0+00:01 0+00:00 0+00:01 0+00:00 100.0% 0.0%",
        "Total 0+00:41 0+00:31 0+00:15 0+00:13 0+00:10 75.6% 48.4%",
    ]
    assert [row.split()[:2] for row in rows(call(userlog.main, "-raw", "-evict", "-j", 1, log))] == [
        ["1.0", "a"]
    ]


def test_watch_q_draws_a_table_and_exits_on_the_first_condition_that_holds(log):
    words = [
        "-files",
        log,
        "-exit",
        "all,done,3",
        "-exit",
        "none,running",
        "-no-row-progress",
        "-no-updated-at",
    ]
    table = rows(call(watch_q.main, *words, "-no-progress"))
    assert table[:3] == [
        "BATCH IDLE RUN HELD DONE TOTAL JOB_IDS",
        "ID: 1 - - 1 2 3 1.2",
        "Total: 3 jobs; 2 completed, 1 held",
    ]
    assert "-exit needs" in call(watch_q.main, "-exit", "all,finished", status=1)


def test_watch_q_follows_a_dag_to_its_end(pool):
    (pool.folder / "a.sub").write_text("executable = /bin/true\nlog = own.log\nqueue\n")
    (pool.folder / "a.dag").write_text(
        "JOB A a.sub\nJOB B a.sub\nPARENT A CHILD B\nJOB C a.sub\nPARENT B CHILD C\n"
    )
    pool.run("condor_submit_dag", "-append", "hold = true", "a.dag")
    command = ["condor_watch_q", "-exit", "all,done,5"]
    with subprocess.Popen(command, env=pool.environ, stdout=subprocess.PIPE, text=True) as watcher:
        first_line = watcher.stdout.readline()
        pool.run("condor_release", 1)
        last_table = watcher.stdout.read().rpartition("BATCH")[2]
    assert "HELD" in first_line
    assert (watcher.returncode, "Total: 4 jobs; 4 completed" in last_table) == (5, True), last_table
