"""DAGs on a real pool. KUNTUR_DAG_SEEDS=50 runs more of the random ones."""

import json
import os
import random
import re
import signal
from contextlib import suppress

import pytest
from support import wait_until
from support.dag_rig import RandomDag


def dagman_pid(folder):
    """That of the latest DAGMan, unless it has said goodbye."""
    with suppress(FileNotFoundError):
        text = (folder / "a.dag.dagman.out").read_text().rpartition("STARTING UP")[2]
        if "EXITING" not in text and (pid := re.search(r"PID = (\d+)\n", text)):
            return int(pid[1])
    return None


@pytest.mark.parametrize("seed", range(int(os.environ.get("KUNTUR_DAG_SEEDS", "1"))))
def test_killing_dagman_and_the_access_point_repeats_nothing(make_pool, seed):
    pool, plan, pick = make_pool("NUM_CPUS = 3"), RandomDag(seed + 3, 30), random.Random(seed)
    folder = pool.folder
    pool.script("node", f'echo "$1 $2" >>{folder}/ran; sleep 0.2; test "$2" -ge "$3"')
    (folder / "node.sub").write_text("executable = node\narguments = $(JOB) $(RETRY) $(failing)\nqueue")
    (folder / "a.dag").write_text("\n".join([*plan.lines, "NODE_STATUS_FILE status", "JOBSTATE_LOG steps"]))
    (folder / "ran").touch()
    done, tries = plan.expected()
    pool.run("condor_submit_dag", "a.dag")

    killed = set()
    for count in sorted(pick.sample(range(len(tries)), min(5, len(tries)))):
        wait_until(lambda count=count: (folder / "ran").read_text().count("\n") >= count)
        victims = pick.choice([["dagman"], ["ap"], ["dagman", "ap"]])
        if "dagman" in victims and (pid := dagman_pid(folder)) and pid not in killed:
            killed.add(pid)
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        if "ap" in victims:
            pool.kill("ap")
    pool.finish("a.dag.dagman.log")

    ran = [(name, int(retry)) for name, retry in map(str.split, (folder / "ran").read_text().splitlines())]
    assert sorted(ran) == sorted(tries)
    for at, (name, _) in enumerate(ran):
        assert plan.parents[name].isdisjoint(later for later, _ in ran[at:])
    assert pool.events("a.dag.nodes.log").count(0) == len(tries)
    assert re.findall(r'Node = "(\w+)";\n  NodeStatus = 5', (folder / "status").read_text()) == done
    if done != plan.names:
        assert re.findall(r"(?m)^DONE (\w+)", (folder / "a.dag.rescue001").read_text()) == done
    submits = re.findall(r" SUBMIT (\S+)", (folder / "steps").read_text())
    assert len(submits) == len(set(submits)) == len(tries)


def test_a_dag_can_be_watched_halted_and_removed(make_pool):
    pool = make_pool("NUM_CPUS = 3")
    folder = pool.folder
    pool.script("sad", r"printf 'first\n\033[31m\033[2Jno input\n' >&2; exit 4")
    (folder / "a.dag").write_text(
        "SUBMIT-DESCRIPTION quick {\nexecutable = /bin/true\nmax_materialize = 1\nqueue 2\n}\n"
        "JOB ok quick\nJOB sad {\nexecutable = sad\nerror = sad.err\n}\n"
        "JOB slow {\nexecutable = /bin/sleep\narguments = 600\n}\nJOB never quick\nPARENT sad CHILD never\n"
        "FINAL tidy {\nshell = echo $(DAG_STATUS) $(FAILED_COUNT) $HOME\noutput = tidied\n}\n"
        "SCRIPT DEBUG said ALL POST ok /bin/echo $JOB_COUNT\n"
    )
    assert pool.output("htcondor", "dag", "submit", "a.dag") == "DAG 1 was submitted."
    pool.becomes("1 1 1", "condor_q", "1", "-af", "DAG_NodesDone", "DAG_NodesFailed", "DAG_JobsRunning")
    assert re.fullmatch(r"\*\*\* Node=ok Type=POST ExitCode=0 .*\n2\n", (folder / "said").read_text())

    status = pool.output("kuntur", "dag", "status", "1")
    assert status.startswith("DAGMan Job 1.0 [a.dag] has been running for 00:")
    assert re.search(r"Node sad failed with exit code 4: .*\n +\| first\n +\| \\x1b\[2Jno input\n", status)
    assert status.endswith(f"[{'#' * 8}{'=' * 8}{'-' * 8}{'!' * 8}{'x' * 8}] 20% complete.")
    states = {
        row["name"]: row["state"] for row in json.loads(pool.output("kuntur", "dag", "graph", "1", "--json"))
    }
    assert states == {
        "ok": "done",
        "sad": "failed",
        "slow": "submitted",
        "never": "futile",
        "tidy": "waiting",
    }

    pool.run("kuntur", "dag", "halt", "1", "--reason", "disk full")
    pool.becomes("6", "condor_q", "1", "-af", "DAG_Status")
    pool.run("kuntur", "dag", "resume", "1")
    pool.becomes("2", "condor_q", "1", "-af", "DAG_Status")

    pool.run("condor_rm", "1")
    pool.becomes("", "condor_q", "-af", "ClusterId")
    assert re.fullmatch(r"4 1 /.+\n", (folder / "tidied").read_text())
    assert re.findall(r"(?m)^DONE (\w+)", (folder / "a.dag.rescue001").read_text()) == ["ok"]
    diary = (folder / "a.dag.dagman.out").read_text()
    for read_by_pegasus in (
        r"\*\* condor_scheduniv_exec\.1\.0 \(CONDOR_DAGMAN\) STARTING UP",
        r"Submitting HTCondor Node sad job",
        r"Event: ULOG_EXECUTE for HTCondor Node sad \(\d+\.0\.0\)",
        r"\d\d Node sad job proc \([\d.]+\) failed with status 4\.\n",
        r"\d\d POST Script of node ok completed successfully\.\n",
        r"Received SIGUSR1",
        r"\(condor_DAGMAN\) pid \d+ EXITING WITH STATUS 0\n",
    ):
        assert re.search(read_by_pegasus, diary)
