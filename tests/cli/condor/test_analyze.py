import pytest
from support.commands import call, rows, write_ads

from kuntur.cli.condor import q

WHOLE = {"PartitionableSlot": "true", "TotalSlotMemory": 8192}
SLOTS = (
    {"Name": '"big"', "OpSys": '"LINUX"', "Memory": 1024, **WHOLE},
    {"Name": '"gpu"', "OpSys": '"LINUX"', "Memory": 2048, "GPUs": 1},
    {"Name": '"part"', "OpSys": '"LINUX"', "Memory": 7168, "DynamicSlot": "true"},
)
POLICY = {"Start": 'TARGET.Owner != "eve" && TARGET.JobStatus > 0', "Requirements": "START"}


@pytest.fixture
def analyze(tmp_path):
    def analyze(requirements, option="-better-analyze", **more):
        job = {"ClusterId": 1, "ProcId": 0, "JobStatus": 1, "Owner": '"ann"', "Requirements": requirements}
        jobs = write_ads(tmp_path / "jobs", job | more)
        slots = write_ads(tmp_path / "slots", *(slot | POLICY for slot in SLOTS))
        return rows(call(q.main, "-jobads", jobs, "-slotads", slots, option))

    return analyze


def test_a_clause_that_matches_nothing_gets_the_nearest_value(analyze):
    report = analyze('OpSys == "PLAN9" && RequestMemory <= TARGET.Memory', "-analyze", RequestMemory=9000)
    assert {
        '[0] 0 OpSys == "PLAN9"',
        'Step [0]: MODIFY TO OpSys == "LINUX"',
        "Step [1]: MODIFY TO TARGET.Memory >= 8192 (set RequestMemory = 8192)",
        "2 slots are rejected by your job's requirements",
    } <= set(report)


def test_clauses_that_conflict_only_together(analyze):
    report = analyze('TARGET.GPUs > 0 && TARGET.OpSys == "LINUX" && TARGET.Memory >= 4096')
    assert {"[0] 1 TARGET.GPUs > 0", "[2] 1 TARGET.Memory >= 4096", "[3] 0 [0] && [2]"} <= set(report)
    assert "Step [2]: MODIFY TO TARGET.Memory >= 2048" in report


def test_alternatives_are_blamed_only_if_all_fail(analyze):
    report = analyze("(TARGET.A || TARGET.B) && (TARGET.C || TARGET.GPUs > 0)")
    blamed = [row for row in report if row.split()[1:2] == ["0"]]
    assert blamed == ["[0] 0 TARGET.A", "[1] 0 TARGET.B", "[2] 0 [0] || [1]"]
    assert "Step [2]: REMOVE" in report


def test_a_busy_slot_is_no_fault_of_the_job(analyze):
    report = analyze("TARGET.Memory >= 4096", "-analyze", Phase='"waiting for a match"', PhaseReason='"full"')
    assert report[-4].startswith("1 slots would match if drained")
    assert report[-2:] == ["Phase: waiting for a match", "Reason: full"]


def test_a_slots_objection_is_quoted(analyze):
    report = analyze("true", Owner='"eve"')
    assert "2 slots reject your job because of their own requirements" in report
    assert report[report.index("big rejects the job, because it requires:") + 1] == 'TARGET.Owner != "eve"'
    assert '[0] 0 TARGET.Owner != "eve"' in analyze("true", "-reverse", Owner='"eve"')


def test_summaries_and_unmatchable(analyze):
    assert analyze("TARGET.Memory > 2000", "-analyze:summary")[-1] == "1.0 1/1 2 0 1 1 ann"
    assert analyze("TARGET.GPUs > 0", "-analyze:sum,rev")[-2:] == ["big 1 0 0", "gpu 1 1 1"]
    assert "1 jobs" in analyze("false", "-unmatchable")[-1]
    assert "0 jobs" in analyze("TARGET.Memory > 4096", "-unmatchable")[-1]
