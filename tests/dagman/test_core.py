import random

import pytest
from support.dag_rig import DagRig, RandomDag

from kuntur.dagman import rescue
from kuntur.dagman.core.actions import DagStatus, Finish
from kuntur.dagman.core.facts import Fact, What
from kuntur.dagman.core.policy import Throttles


@pytest.fixture
def rig(tmp_path):
    def make(names, text="", **options):
        lines = [f"JOB {name} s.sub" for name in names.split()] + text.split(";")
        return DagRig(tmp_path, "\n".join(lines), **options)

    return make


def rescued(dag):
    return [line.strip() for line in rescue.lines(dag.workflow, "", False) if not line.startswith("#")]


def test_a_failure_dooms_only_what_lies_below_it(rig):
    dag = rig("a b c d e", "PARENT a b CHILD c d; PARENT b CHILD e")
    dag.end("a", 3)
    dag.end("b")
    dag.end("e")
    assert (dag.in_state("ERROR"), dag.in_state("FUTILE"), rescued(dag)) == ("a", "c d", ["DONE b", "DONE e"])
    assert (dag.finish, dag.workflow.status) == (Finish(1, True), DagStatus.NODE_FAILED)


def test_a_weak_edge_asks_only_that_the_parent_ran(rig):
    dag = rig("a b c d e", "WEAK PARENT a b CHILD c d; PARENT c CHILD e; WEAK PARENT c CHILD e")
    for name in "abc":
        dag.end(name, 1)
    assert (list(dag.queue), dag.in_state("FUTILE")) == (["d"], "e")
    assert rescued(dag) == ["DONE a", "DONE b"]


def test_a_done_node_frees_its_children_whatever_its_parents_do(rig):
    dag = rig("a b c", "PARENT a CHILD b; PARENT b CHILD c; DONE b")
    assert list(dag.queue) == ["a", "c"]


@pytest.mark.parametrize(("is_depth_first", "order"), [(False, "a b a1 b1"), (True, "b b1 a a1")])
def test_the_order_of_ready_nodes(rig, is_depth_first, order):
    edges = "PARENT a CHILD a1; PARENT b CHILD b1"
    dag = rig("a b a1 b1", edges, throttles=Throttles(nodes=1), is_depth_first=is_depth_first)
    while dag.queue:
        dag.end(*dag.queue)
    assert " ".join(name for name, _ in dag.submitted) == order


def test_a_full_category_holds_back_only_its_own(rig):
    dag = rig("a b c d", "CATEGORY ALL_NODES x; CATEGORY d y; MAXJOBS x 1; PRIORITY c 5")
    assert list(dag.queue) == ["c", "d"]
    dag.end("c")
    assert list(dag.queue) == ["d", "a"]


def test_a_category_limited_to_none_ends_the_dag(rig):
    assert rig("a", "CATEGORY a x; MAXJOBS x 0").finish == Finish(1, True)


def test_idle_and_held_jobs_count_against_maxidle(rig):
    dag = rig("a b c", throttles=Throttles(idle=1))
    dag.tell("a", What.HELD)
    assert list(dag.queue) == ["a"]
    dag.tell("a", What.STARTED)
    assert list(dag.queue) == ["a", "b"]


def test_submit_delay_spaces_nodes_out(rig):
    dag = rig("a b", submit_delay_s=5)
    assert (list(dag.queue), dag.workflow.next_due(0)) == (["a"], 5)
    dag.wait(5)
    assert list(dag.queue) == ["a", "b"]


def test_a_refused_submission_backs_off_and_then_fails_without_retries(rig):
    dag = rig("z a", "PARENT z CHILD a; RETRY a 3; SCRIPT POST a p $RETURN $JOBID", submit_attempts=3)
    dag.refusing.add("a")
    dag.end("z")
    dag.wait(1)
    assert dag.workflow.next_due(1) == 3
    dag.wait(2)
    dag.restart()
    assert dag.end_script("POST", "a", 1) == "-1001 -1.-1"
    assert dag.finish == Finish(1, True)


def test_a_post_script_is_told_of_every_job(rig):
    macros = (
        "$RETURN $JOB_COUNT $JOB_ABORT_COUNT $EXIT_CODES $EXIT_CODE_COUNTS $EXIT_CODE_LIST $success x$NODE"
    )
    dag = rig("a", f"SCRIPT POST a p {macros}; TOLERANCE a 1", sizes={"a": 4})
    dag.end("a", 5, proc=2)
    dag.end("a", 0, proc=3)
    dag.end("a", -9, proc=0)
    assert dag.end_script("POST", "a") == "5 4 1 -9,0,5 -9:1,0:1,5:1 -9,,5,0 False x$NODE"


@pytest.mark.parametrize(("tolerance", "state"), [("50% WAIT", "DONE"), ("49% WAIT", "ERROR"), ("2", "DONE")])
def test_tolerance(rig, tolerance, state):
    dag = rig("a", f"TOLERANCE a {tolerance}", sizes={"a": 4})
    for proc, code in enumerate([1, 1, 0, 0]):
        dag.end("a", code, proc)
    assert dag.in_state(state) == "a"


def test_a_factory_is_done_only_when_it_closes(rig):
    dag = rig("a", sizes={"a": 0})
    dag.log += [
        Fact(What.FACTORY_OPENED, "a", 1, -1),
        Fact(What.SUBMITTED, "a", 1, 0),
        Fact(What.ENDED, "", 1, 0),
    ]
    dag.settle()
    assert not dag.finish
    dag.log.append(Fact(What.FACTORY_CLOSED, "", 1, -1))
    dag.settle()
    assert dag.finish == Finish(0, False)


def test_a_job_that_ends_twice_counts_once(rig):
    dag = rig("a", sizes={"a": 2})
    dag.log += [Fact(What.ENDED, "", 1, 0), Fact(What.REMOVED, "", 1, 0)]
    dag.end("a", proc=1)
    assert dag.finish == Finish(0, False)


def test_holds_run_the_script_and_at_last_remove_the_job(rig):
    dag = rig("a", "SCRIPT HOLD a h $NODE", holds_max=2)
    dag.tell("a", What.HELD)
    assert dag.end_script("HOLD", "a", 1) == "a"
    dag.restart()
    assert not dag.scripts
    dag.tell("a", What.RELEASED)
    dag.tell("a", What.HELD)
    dag.end_script("HOLD", "a")
    assert dag.finish == Finish(1, True)


def test_a_failed_job_may_be_put_on_hold(rig):
    dag = rig("a", holds_failed_jobs=True)
    dag.end("a", 1)
    assert dag.queue["a"][0].is_held
    dag.tell("a", What.REMOVED)
    assert dag.finish == Finish(1, True)


@pytest.mark.parametrize(("rule", "finish"), [("9", Finish(9, True)), ("9 RETURN 0", Finish(0, False))])
def test_a_pre_script_may_abort_the_dag_and_it_stays_aborted(rig, rule, finish):
    dag = rig(
        "a b", f"SCRIPT PRE a p; SCRIPT POST a p; RETRY a 2; ABORT-DAG-ON a {rule}", always_runs_post=True
    )
    dag.end_script("PRE", "a", 9)
    assert (dag.finish, dag.queue) == (finish, {})
    dag.restart()
    assert dag.finish == finish


def test_success_may_abort_the_dag(rig):
    dag = rig("a b", "PARENT a CHILD b; ABORT-DAG-ON a 0")
    dag.end("a")
    assert (dag.finish, dag.submitted) == (Finish(0, False), [("a", 0)])


@pytest.mark.parametrize(("code", "exit_code"), [(0, 0), (3, 1)])
def test_the_final_node_runs_once_after_removal_and_decides(rig, code, exit_code):
    dag = rig("a b", "PARENT a CHILD b; RETRY a 1; FINAL f s.sub; SCRIPT PRE f p $DAG_STATUS $FAILED_COUNT")
    dag.workflow.remove()
    dag.settle()
    assert dag.end_script("PRE", "f") == "4 0"
    dag.end("f", code)
    assert (dag.finish, dag.submitted) == (Finish(exit_code, True), [("a", 0), ("f", 0)])


def test_a_final_node_that_succeeds_leaves_failures_to_be_rescued(rig):
    dag = rig("a", "FINAL f s.sub")
    dag.end("a", 1)
    dag.end("f")
    assert dag.finish == Finish(0, True)


def test_recovery_during_the_final_node_starts_nothing_else(rig):
    dag = rig("a b c", "ABORT-DAG-ON a 2; PARENT b CHILD c; FINAL f s.sub")
    dag.end("a", 2)
    dag.restart()
    assert list(dag.queue) == ["f"]
    dag.end("f")
    assert dag.finish.exit_code == 0


def test_a_halted_dag_may_be_resumed_until_it_runs_dry(rig):
    dag = rig("a b c d", "PARENT a CHILD c; PARENT b CHILD d")
    dag.workflow.is_halted = True
    dag.end("a")
    assert list(dag.queue) == ["b"]
    dag.workflow.is_halted = False
    dag.settle()
    dag.workflow.is_halted = True
    dag.end("b")
    dag.end("c")
    assert (dag.finish, dag.workflow.status) == (Finish(1, True), DagStatus.HALTED)


def test_nodes_wait_for_the_provisioner(rig):
    dag = rig("a", "PROVISIONER p s.sub")
    assert (list(dag.queue), dag.workflow.awaited_provisioner) == (["p"], 1)
    dag.workflow.provisioned()
    dag.settle()
    dag.end("a")
    assert not dag.finish
    dag.end("p")
    assert dag.finish == Finish(0, False)


def test_a_provisioner_that_ends_unready_fails_the_dag(rig):
    dag = rig("a", "PROVISIONER p s.sub")
    dag.end("p")
    assert (dag.finish, dag.submitted) == (Finish(1, True), [("p", 0)])


def test_a_service_goes_first_and_its_failure_is_no_matter(rig):
    dag = rig("a", "SERVICE s s.sub; PRIORITY a 9", throttles=Throttles(nodes=1))
    assert list(dag.queue) == ["s", "a"]
    dag.end("s", 1)
    dag.end("a")
    assert dag.finish == Finish(0, False)


def test_a_save_point_is_written_once(rig):
    dag = rig("a b", "PARENT a CHILD b; SAVE_POINT_FILE b; RETRY b 1")
    dag.end("a")
    dag.restart()
    dag.end("b", 1)
    assert dag.saved == [("save_files/b-rig.dag.save", "a")]
    assert rescued(dag) == ["DONE a", "RETRY b 0"]


def test_a_long_chain_of_noops_needs_no_deep_stack(tmp_path):
    lines = [f"JOB n{n} x NOOP\nPARENT n{n} CHILD n{n + 1}" for n in range(3000)]
    assert DagRig(tmp_path, "\n".join([*lines, "JOB n3000 x NOOP"])).finish == Finish(0, False)


@pytest.mark.parametrize("seed", range(100))
def test_random_dags_end_the_same_however_often_dagman_is_killed(tmp_path, seed):
    plan, pick = RandomDag(seed, 14), random.Random(seed)
    throttles = Throttles(nodes=pick.randrange(4), idle=pick.randrange(4), pre=pick.randrange(3), post=1)
    dag = DagRig(tmp_path, "\n".join(plan.lines), throttles=throttles, is_depth_first=pick.random() < 0.5)
    while not dag.finish:
        assert all(plan.parents[name] <= set(dag.in_state("DONE").split()) for name in dag.queue)
        assert not 0 < throttles.nodes < len(dag.queue)
        part, name = pick.choice([*dag.scripts, *(("JOB", name) for name in dag.queue)])
        code = int(dag.workflow.nodes.of[name].retry < plan.failing(part, name))
        is_killed = pick.random() < 0.3
        if part == "JOB":
            dag.tell(name, What.ENDED, code=code, settle=not is_killed)
        else:
            dag.end_script(part, name, code)
        if is_killed:
            dag.restart()
    done, tries = plan.expected()
    assert (dag.in_state("DONE").split(), sorted(dag.submitted)) == (done, sorted(tries))
    assert dag.finish.exit_code == (done != plan.names)
