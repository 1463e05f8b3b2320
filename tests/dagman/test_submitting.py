"""What happens before a DAG is queued, and DAGMan's files. None of it needs a pool."""

import json
import re

import pytest
from support import run

from kuntur.cli.condor.dagman import dag_of
from kuntur.config import load
from kuntur.dagman import nodes_log
from kuntur.dagman.core.facts import Fact, What
from kuntur.dagman.files import Lock
from kuntur.dagman.manager_job import prepare
from kuntur.dagman.options import Options
from kuntur.eventlog.reader import EventLogReader
from kuntur.model.arguments import arguments_of, environment_of
from kuntur.model.errors import KunturError
from kuntur.submit import Checks, Description, Files, Site, Submission

GOOD = "executable = made-later\nqueue\n"
BAD = "executable = /bin/true\nrequest_memory = (\nqueue\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_files(**files):
        for name, text in files.items():
            (tmp_path / name.replace("_", ".")).write_text(text)

    return write_files


def test_options_and_odd_names_reach_dagman_intact(write, tmp_path):
    name = "my 'odd' \"$(x)\".dag"
    (tmp_path / name).write_text('JOB a a.sub\nENV SET A=b c;D="e"\nSET_JOB_ATTR N = 1')
    write(a_sub=GOOD)
    job = prepare([name], Options({"MaxJobs": 2, "batch_name": "n", "PostRun": False, "append": ["+N = 2"]}))
    config = load()
    submission = Submission(Description(Site.here(config)), config, Checks(Files()), lambda: 5)
    submission.read(job.text, "x")
    ad = submission.clusters[0].ad
    files, options = dag_of(arguments_of(ad))
    assert (files, options.number("MaxJobs"), options.choice("AlwaysRunPost", True)) == ([name], 2, False)
    assert (environment_of(ad)["A"], environment_of(ad)["D"], ad["N"]) == ("b c", '"e"', 2)


@pytest.mark.parametrize(
    ("dag", "message"),
    [
        ("JOB a bad.sub", "bad.sub, line 2: "),
        ("JOB z good.sub\nJOB a {\n  executable = x\n  oops\n}", "a.dag, line 4: 'oops' is not a command"),
        ('JOB a good.sub\nVARS a request_cpus="("', "the VARS of a (a.dag, line 1): "),
    ],
)
def test_a_mistake_in_a_description_is_found_at_once(write, tmp_path, dag, message):
    write(a_dag=dag, good_sub=GOOD, bad_sub=BAD)
    with pytest.raises(KunturError, match="^" + re.escape(message)):
        prepare(["a.dag"], Options())
    assert not (tmp_path / "a.dag.condor.sub").exists()


def test_what_earlier_nodes_may_write_is_no_mistake(write):
    dag = (
        "JOB a good.sub\nJOB b absent.sub\nJOB c empty.sub\nJOB d listed.sub\nSUBDAG EXTERNAL e absent.dag\n"
        "PARENT a CHILD b c d e\nJOB f bad.sub\nSCRIPT PRE f mend\nJOB g lost.sub"
    )
    write(
        a_dag=dag,
        good_sub=GOOD,
        bad_sub=BAD,
        empty_sub="",
        listed_sub="executable = $(x)\nqueue x from later",
    )
    warnings = prepare(["a.dag"], Options()).warnings
    assert [each.partition(":")[0] for each in warnings] == ["bad.sub, line 2", "a.dag, line 9"]


def test_an_earlier_run_is_resumed_or_set_aside_but_never_overwritten(write, tmp_path):
    write(a_dag="JOB a good.sub", good_sub=GOOD)
    prepare(["a.dag"], Options({"maxidle": 4}))
    with pytest.raises(KunturError, match="already exists"):
        prepare(["a.dag"], Options())
    assert "-MaxIdle 4" in prepare(["a.dag"], Options({"update_submit": True})).text
    write(a_dag_rescue001="# HTCondor's\nDONE _condor_join_node1\nRETRY a 2 UNLESS-EXIT 3\n")
    assert prepare(["a.dag"], Options()).resumes_from == "a.dag.rescue001"
    write(a_dag_rescue002="DONE gone\n")
    with pytest.raises(KunturError, match="rescue002, line 1: the DAG has no node 'gone'"):
        prepare(["a.dag"], Options())
    lock = Lock("a.dag.lock")
    with pytest.raises(KunturError, match="running already"):
        prepare(["a.dag"], Options({"force": True}))
    lock.close()
    assert not prepare(["a.dag"], Options({"force": True})).resumes_from
    assert sorted(path.suffix for path in tmp_path.glob("*rescue*")) == [".old", ".old"]


def test_a_dags_own_configuration_may_allow_its_names(write):
    write(
        a_dag="JOB a+b good.sub\nCONFIG own",
        good_sub=GOOD,
        own="DAGMAN_ALLOW_ANY_NODE_NAME_CHARACTERS = true",
    )
    assert prepare(["a.dag"], Options()).warnings == []
    with pytest.raises(KunturError, match="one configuration file"):
        prepare(["a.dag"], Options({"config": "other"}))


def test_dagmans_own_facts_survive_the_log_and_a_torn_event(tmp_path):
    facts = [
        Fact(What.SUBMITTED, "ñ+1", serial=3),
        Fact(What.ENDED, serial=3),
        Fact(What.PRE_SKIPPED, "a"),
        Fact(What.PRE_FAILED, "a", code=-9),
        Fact(What.NOT_SUBMITTED, "a", reason="x.sub: no such file"),
        Fact(What.POST_ENDED, "a", 4, 1, code=-15),
        Fact(What.POST_ENDED, "a", 4, 1, code=2),
    ]
    (path := tmp_path / "log").write_text("005 (001.000.000) 2026-01-01 00:00:00 Job term")
    nodes_log.begin(str(path), keeps_events=True)
    nodes_log.append(str(path), facts)
    with EventLogReader(str(path)) as reader:
        assert [fact._replace(time=0) for fact, _ in nodes_log.read(reader)] == facts


def test_the_checker_reports_shape_and_mistakes(write):
    write(a_dag="JOB a s\nJOB b s\nSUBDAG EXTERNAL c b.dag\nPARENT a CHILD b c", b_dag="JOB x")
    [found] = json.loads(run("condor_dag_checker", "-json", "-UseDagDir", "a.dag").stdout)
    assert (found["TotalNodes"], found["NumSubDAGs"], found["WidthByDepth"]) == (3, 1, [1, 2])
    [found] = json.loads(run("condor_dag_checker", "-json", "-CheckSubDags", "a.dag", status=1).stdout)
    assert [(each["SourceFile"], each["SourceLine"]) for each in found["Errors"]] == [("b.dag", 1)]
    run("condor_dag_checker", "-nonsense", status=2)


def test_an_empty_dag_is_pointed_out(write):
    write(a_dag="")
    assert prepare(["a.dag"], Options()).warnings == ["a.dag has no nodes, so nothing will run"]
