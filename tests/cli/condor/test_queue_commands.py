"""The commands that query and change the queue, on a real pool."""

import getpass
import json

from support.commands import rows

ME = getpass.getuser()


def waiting(pool, count, *lines):
    return pool.submit(
        "\n".join(["executable = /bin/true", "requirements = false", *lines, f"queue {count}"])
    )


def test_batches_count_jobs_that_have_left_and_that_are_yet_to_come(pool):
    waiting(pool, 4)
    waiting(pool, 7, "max_materialize = 2")
    pool.run("condor_rm", "1.0")
    pool.becomes("1.1 1\n1.2 1\n1.3 1\n2.0 1\n2.1 1", "condor_q", "-af:j", "JobStatus")
    view = rows(pool.output("condor_q"))
    assert view[2].endswith(" 1 _ 3 4 1.1-3")
    assert view[3].endswith(" _ _ 2 7 2.0-1")
    assert view[-1] == "Not yet materialized: 5 more"
    assert rows(pool.output("condor_q", "-factory"))[2].endswith(" 2 2 0 2 0 2 Norm")
    listed = pool.output("condor_q", env={"_condor_CONDOR_Q_DASH_BATCH_IS_DEFAULT": "false"})
    assert rows(listed)[2].startswith(f"1.1 {ME} ")
    assert [ad["JobStatus"] for ad in json.loads(pool.output("condor_history", "-json"))] == [3]


def test_naming_a_dag_selects_its_nodes(pool):
    waiting(pool, 1, "batch_name = a.dag+1", "+DAG_NodesTotal = 5")
    waiting(pool, 1)
    waiting(pool, 2, "+DAGManJobId = 1")
    assert pool.output("condor_q", "1", "-dag", "-af", "ClusterId").split() == ["1", "3", "3"]
    assert rows(pool.output("condor_q", "1"))[2].endswith(" _ _ 2 5 3.0-1")


def test_thousands_of_ids(pool):
    waiting(pool, 3000)
    ids = [f"1.{proc}" for proc in range(1, 3000)]
    assert pool.output("condor_hold", *ids).splitlines() == [f"Job {each} held" for each in ids]
    assert pool.output("condor_q", *ids, "-af", "JobStatus").split() == ["5"] * len(ids)


def test_acting_reports_each_name_and_a_constraint_narrows(pool):
    waiting(pool, 3)
    waiting(pool, 3)
    partly = pool.run("condor_hold", "1.0", "9.0", "9", "-reason", "tea", "-subcode", "4", status=1)
    assert partly.stdout == "Job 1.0 held\n"
    assert partly.stderr == "Job 9.0 not found\nCouldn't find/hold all jobs in cluster 9\n"
    assert pool.output("condor_q", "-hold", "-af:j", "HoldReasonSubCode") == "1.0 4"
    said = pool.output("condor_rm", "2", "-constraint", "ProcId>0")
    assert said == "All jobs matching constraint (ProcId>0) have been marked for removal"
    pool.run("condor_rm", "-held")
    pool.becomes("1.1 1\n1.2 1\n2.0 1", "condor_q", "-af:j", "JobStatus")
    pool.run("condor_rm", "-name", "elsewhere", "-all", status=1)
    assert pool.output("condor_hold", ME) == f'All jobs of user "{ME}" have been held'
    assert pool.output("condor_release", "-all") == "All jobs have been released"


def test_priorities_are_set_and_adjusted(pool):
    waiting(pool, 3, "priority = $(Process)")
    pool.run("condor_prio", "+1", "1")
    pool.run("condor_prio", "-10", "1.1")
    pool.run("condor_prio", "-p", "-4", "1.2")
    assert pool.output("condor_q", "-af", "JobPrio").split() == ["1", "-8", "-4"]


def test_edits_are_whole_or_nothing(pool):
    waiting(pool, 3)
    said = pool.output("condor_qedit", "1.0", "1.2", "A", "ProcId == 2", "B=-5")
    assert said.splitlines() == [f'Set attribute "{name}" for 2 matching jobs.' for name in "AB"]
    pool.run("condor_qedit", ME, "-constraint", "true", "B", "1", status=1)
    pool.run("condor_qedit", "1", "B", "1", "ProcId", "9", status=1)
    pool.run("condor_qedit", "1", "B", "1", "C", "1 +", status=1)
    pool.run("condor_qedit", "9", "B", "1", status=1)
    pool.run("condor_qedit", "-dry-run", ME, "B", "1")
    pool.run("condor_qedit", "1.1", "-edits", "-", input="B = 6\n")
    assert pool.output("condor_q", "-af", "A", "B").splitlines() == ["false -5", "undefined 6", "true -5"]
