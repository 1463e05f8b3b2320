"""The option parser, and the languages in which a command is told what to print."""

import contextlib
import io
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import write_ads
from support.fuzzing import NUMBERS, any_text, as_bytes, damaged, soup
from support.sample_events import samples

from kuntur.cli.condor import history, print_format, q, status
from kuntur.cli.condor.options import POSITIONAL, Option, UsageError, parse, unsupported
from kuntur.eventlog import Style, render

TABLE = (
    Option("l|ong"),
    Option("li|mit", "N"),
    Option("f|ormat", "FORMAT ATTR"),
    Option("auto|format af", "ATTR...", suffix="LETTERS"),
    Option("w|ait", "[SECONDS]"),
    *unsupported("x|ml"),
)
WORDS = ["-l", "--long", "-lim", "-f", "-af", "-af:jh", "-w", "-x", "-", "--", "-5", "a", ":"]
VALUES = ['"a b"', '""', '"\\377"', "true", "undefined", "error", "{1}", "[a = 1]", "Cpus + 1", "-7", "2.5"]
VALUES += ['real("NaN")', 'real("INF")', "1e300", "-1e300", str(2**63 - 1), "0", "2", 'relTime("1")']
ATTRIBUTES = """ClusterId ProcId Owner JobStatus JobUniverse QDate Cmd Args Arguments ImageSize MemoryUsage
    RemoteWallClockTime RemoteUserCpu ShadowBday CompletionDate JobPrio JobBatchName DAGManJobId RemoteHost
    TotalSubmitProcs HoldReason EnteredCurrentStatus CommittedTime RequestCpus BytesSent Name Machine State
    Activity Arch OpSys Memory Cpus LoadAvg EnteredCurrentActivity MyCurrentTime""".split()  # noqa: SIM905
CONVERSIONS = [*(f"%{letter}" for letter in "dixocfegsvVrTY%"), *"%-+#0.*l ", "\\n", "\\x", "\\777", "\\"]
FUNCTIONS = [*print_format._OF_THE_AD, *print_format._OF_A_NUMBER]
CLAUSES = [*(f"PRINTAS {name}" for name in FUNCTIONS), *print_format._VALUED, *print_format._FLAGS]
CLAUSES += ["WIDTH -3", "WIDTH AUTO", "PRINTF %5.1f", "AS 'a b'", "OR ??", '"', "'", *ATTRIBUTES[:4]]
STARTS = ["Odd", "Odd", "Odd", "SELECT", "WHERE", "AND", "GROUP BY", "SUMMARY", "#"]

JOB = {"MyType": '"Job"', "ClusterId": "1", "ProcId": "0", "Owner": '"ana"', "JobStatus": "2"}
SLOT = {"MyType": '"Machine"', "Name": '"slot1@a"', "State": '"Claimed"'}
odd_values = st.dictionaries(st.sampled_from([*ATTRIBUTES, "Odd"]), st.sampled_from(VALUES), max_size=6)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("commands")


def answers_or_complains(main, *words):
    out, errors = io.StringIO(), io.StringIO()
    with (
        patch("sys.argv", ["command", *map(str, words)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(errors),
    ):
        assert main() == 0 or errors.getvalue()
    as_bytes(out.getvalue())  # as a real stdout must


@given(st.lists(st.sampled_from(WORDS + NUMBERS) | any_text, max_size=6))
def test_every_word_is_accounted_for_or_the_line_is_refused(words):
    with contextlib.suppress(UsageError):
        arguments = parse(TABLE, words)
        assert sum(len(each.values) + (each.name != POSITIONAL) for each in arguments) == len(words)
        assert arguments.integer("limit") is None or "limit" in arguments


@given(soup(CONVERSIONS, most=5), st.sampled_from(VALUES))
def test_any_format_of_any_value(folder, form, value):
    ads = write_ads(folder / "ads", JOB | {"Odd": value})
    answers_or_complains(q.main, "-jobads", ads, "-format", form, "Odd")


@given(st.text("jlhVr,tng:", max_size=4), st.sampled_from(VALUES), soup([*VALUES, "Odd"], most=2))
def test_any_autoformat(folder, letters, value, column):
    ads = write_ads(folder / "ads", JOB | {"Odd": value})
    answers_or_complains(q.main, "-jobads", ads, f"-af:{letters}", "Odd", f" {column}")


@given(
    st.lists(st.tuples(st.sampled_from(STARTS), soup(CLAUSES, 3, " ")).map(" ".join), max_size=3),
    st.sampled_from(VALUES),
    odd_values,
)
def test_any_print_format_file(folder, lines, value, odd):
    (folder / "format").write_bytes(as_bytes("\n".join(["SELECT", *lines])))
    ads = write_ads(folder / "ads", JOB | {"Odd": value}, JOB | odd)
    answers_or_complains(q.main, "-jobads", ads, "-print-format", folder / "format")


@given(odd_values, st.sampled_from(["-batch", "-nobatch", "-run", "-hold", "-io", "-dag", "-json", "-xml"]))
def test_the_tables_of_jobs_bear_any_value(folder, odd, view):
    ads = write_ads(folder / "ads", JOB, JOB | {"ProcId": "1"} | odd)
    answers_or_complains(q.main, "-jobads", ads, view)
    answers_or_complains(history.main, "-file", ads)


@given(odd_values, st.sampled_from(["-wide", "-compact", "-run", "-state", "-server", "-total"]))
def test_the_tables_of_slots_bear_any_value(folder, odd, view):
    answers_or_complains(status.main, "-ads", write_ads(folder / "ads", SLOT, SLOT | odd), view)


@given(damaged(st.just("".join(render(event, Style()) for event in samples()[:9]).encode())))
def test_a_damaged_log_is_summed_up(folder, content):
    (folder / "log").write_bytes(content)
    answers_or_complains(history.main, "-userlog", folder / "log")
