"""The tables of condor_q and condor_status, drawn from files of ads."""

import re

import pytest
from support.commands import call, rows, write_ads

from kuntur.cli.condor import q, status


def job(name, state, **more):
    cluster, proc = name.split(".")
    common = {"Owner": '"ann"', "QDate": 10**9, "Cmd": '"/bin/work"', "JobUniverse": 5, "ServerTime": 5000}
    return common | {"ClusterId": cluster, "ProcId": proc, "JobStatus": state} | more


def held(name, code, **more):
    return job(name, 5, HoldReason=f'"why {code}"', HoldReasonCode=code, EnteredCurrentStatus=10**9, **more)


@pytest.fixture
def table(tmp_path):
    def table(jobs, *words):
        text = call(q.main, "-jobads", write_ads(tmp_path / "jobs", *jobs), *words)
        return rows(re.sub(r"\d+/\d+ +\d\d:\d\d(?!:)", "WHEN", text))[1:]

    return table


DAG = (
    job("4.0", 2, JobUniverse=7, JobBatchName='"a.dag+4"', DAG_NodesTotal=9, DAG_NodesDone=3),
    job("5.0", 1, TotalSubmitProcs=1),
    job("6.0", 2, JobUniverse=7, DAGManJobId=4, DAGNodeName='"inner"'),
    job("7.0", 2, DAGManJobId=6, DAGNodeName='"deep"'),
    job("8.0", 1, DAGManJobId=4, DAGNodeName='"leaf"'),
)


def test_batches_join_clusters_by_owner_and_name(table):
    named = {"JobBatchName": '"survey"', "TotalSubmitProcs": 2}
    jobs = [job("1.0", 2, **named), job("1.1", 6, **named), job("2.1", 4, **named)]
    assert table([*jobs, job("3.0", 1, Owner='"bob"', **named)]) == [
        "OWNER BATCH_NAME SUBMITTED DONE RUN IDLE TOTAL JOB_IDS",
        "ann survey WHEN 1 2 _ 4 1.0 ... 2.1",
        "bob survey WHEN _ _ 1 2 3.0",
        "Total for query: 4 jobs; 1 completed, 0 removed, 1 idle, 2 running, 0 held, 0 suspended",
    ]


def test_grid_jobs_show_how_they_stand_elsewhere(table):
    slurm = "batch slurm ann@hpc.example"
    sent = {"GridResource": f'"{slurm}"', "GridJobId": f'"{slurm} 4711"', "GridJobStatus": '"QUEUED"'}
    jobs = [
        job("1.0", 1),
        job("2.0", 1, JobUniverse=9, **sent),
        job("3.0", 5, JobUniverse=9, GridResource='"batch slurm"'),
        job("4.0", 1, JobUniverse=9, GridResource='"condor ap.example cm.example"'),
    ]
    assert table(jobs, "-grid") == [
        "ID OWNER STATUS GRID->MANAGER HOST GRID_JOB_ID",
        "2.0 ann QUEUED batch->slurm ann@hpc.example 4711",
        "3.0 ann HELD batch->slurm local",
        "4.0 ann IDLE condor->cm.example ap.example",
    ]


def test_a_dag_is_one_batch_or_a_tree(table):
    assert table(DAG)[1:3] == ["ann a.dag+4 WHEN 3 1 1 9 7.0 ... 8.0", "ann ID: 5 WHEN _ _ 1 1 5.0"]
    tree = [row.split()[:2] for row in table(DAG, "-dag", "-nobatch")[1:-1]]
    assert tree == [["4.0", "ann"], ["6.0", "|-inner"], ["7.0", "|-deep"], ["8.0", "|-leaf"], ["5.0", "ann"]]


def test_transfers_show_in_the_state(table):
    jobs = [
        job("1.0", 2, TransferringInput="true"),
        job("1.1", 2, TransferringInput="true", TransferQueued="true"),
        job("1.2", 2, TransferringOutput="true", TransferQueued="true"),
        job("1.3", 6),
        job("1.4", 5, TransferringInput="true"),
    ]
    assert [row.split()[4] for row in table(jobs, "-nobatch")[1:-1]] == ["<", "<q", "q>", ">", "H"]


@pytest.mark.parametrize(
    ("option", "expected"),
    [("-currentrun", "0+00:16:40"), ("-cumulative-time", "1+00:16:40"), ("-cputime", "0+00:00:07")],
)
def test_clocks(table, option, expected):
    running = job("1.0", 2, ShadowBday=4000, RemoteWallClockTime=86400.0, RemoteUserCpu=7.5)
    assert table([running], "-nobatch", option)[1].split()[3] == expected


def test_holds(table):
    jobs = [held("1.0", 13, HoldReasonSubCode=2), held("1.1", 1), held("1.2", 1), job("1.3", 1)]
    assert table(jobs, "-hold")[1:3] == ["1.0 ann WHEN 13/2 why 13", "1.1 ann WHEN 1 why 1"]
    assert table(jobs, "-hold-codes")[1:] == ["ann 13/2 1 1.0 WHEN why 13", "ann 1 2 1.1 WHEN why 1"]


def test_arguments_cannot_break_a_row_and_wide_cuts_it(table):
    jobs = [job("1.0", 1, Args='"a\x1b[2Jb"')]
    assert table(jobs, "-nobatch")[1].endswith("work a [2Jb")
    assert table(jobs, "-nobatch", "-wide:12")[1] == "1.0 ann"


def slot(name, state, **more):
    common = {"MyType": '"Machine"', "Machine": '"a.example"', "Arch": '"X86_64"', "OpSys": '"LINUX"'}
    return common | {"Name": f'"{name}"', "State": f'"{state}"', "Cpus": 1, "Memory": 512} | more


@pytest.fixture
def pool_status(tmp_path):
    whole = {"TotalSlotCpus": 4, "TotalSlotMemory": 4096, "ChildState": '{"Claimed", "Claimed"}'}
    ads = write_ads(
        tmp_path / "ads",
        slot("slot1_10@a", "Claimed", DynamicSlot="true", Memory=1024),
        slot("slot1_2@a", "Claimed", DynamicSlot="true"),
        slot("slot1@a", "Unclaimed", Cpus=2, Memory=2560, NumDynamicSlots=2, **whole),
        slot("slot1@b", "Owner", Machine='"b.example"'),
        {
            "MyType": '"Scheduler"',
            "Name": '"ap"',
            "TotalRunningJobs": 2,
            "TotalIdleJobs": 3,
            "TotalHeldJobs": 0,
        },
    )
    return lambda *words: rows(call(status.main, "-ads", ads, *words))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("", "slot1@a slot1_2@a slot1_10@a slot1@b"),
        ("-sort Cpus -sort 0-Memory -limit 3", "slot1_10@a slot1_2@a slot1@b"),
        ("b slot1_2@a", "slot1_2@a slot1@b"),
        ("-avail", "slot1@a"),
        ("-run", "slot1_2@a slot1_10@a"),
        ("-compact", "slot1@a slot1@b"),
        ("-subsystem schedd", "ap"),
    ],
)
def test_status_selects_and_sorts(pool_status, words, expected):
    assert pool_status(*words.split(), "-af", "Name") == expected.split()


def test_status_totals(pool_status):
    assert pool_status("-total")[1:] == ["X86_64/LINUX 4 1 2 1 0 0 0 0 0", "Total 4 1 2 1 0 0 0 0 0"]
    compact = pool_status("-compact")
    assert compact[1].startswith("a.example x64/LINUX 2 4 0 4.00 2 2.50 ")
    assert compact[-1] == "Total 4 1 2 1 0 0 0 0 0"
    assert pool_status("-schedd")[-1] == "Total 2 3 0"
    assert pool_status("-constraint", "false") == []
