"""What needs no pool."""

import pickle
from pathlib import Path

import pytest

from kuntur import htcondor1, htcondor2
from kuntur.dagman.language import read_dag
from kuntur.htcondor2 import HTCondorException, Submit, dags, param


def test_a_description_survives_its_own_text_and_pickling():
    job = Submit(
        "\ufeffExecutable = a\r\n+Tag = 1\r\nqueue x, y from (\r\n1 2\r\n3 4\r\n)", note="two\nlines"
    )
    job["input"] = Path("/data")
    for copy in Submit(str(job)), pickle.loads(pickle.dumps(job)), Submit(job):
        assert dict(copy) == {"Executable": "a", "MY.Tag": "1", "note": "two\nlines", "input": "/data"}
        assert list(copy.itemdata()) == [{"x": "1", "y": "2"}, {"x": "3", "y": "4"}]


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ("a = 1\nnonsense", HTCondorException, "line 2"),
        ({"queue": "3"}, ValueError, "not a command"),
        ({"a\nb": "1"}, ValueError, "not a name"),
        ({"a": None}, TypeError, "value of a"),
        (3, TypeError, "input must be"),
    ],
)
def test_a_bad_description_is_refused(given, error, message):
    with pytest.raises(error, match=message):
        Submit(given)


def arguments_of(items, **commands):
    job = htcondor1.Submit(executable="/bin/echo", arguments="$(a) $(b)", **commands)
    return [ad["Args"] for ad in job.jobs(itemdata=iter(items))]


def test_a_key_that_the_first_item_lacks_is_used():
    assert arguments_of([{"a": 1}, {"a": 2, "B": "x"}, {"a": 3}]) == ["1", "2 x", "3"]
    assert arguments_of([{"a": 1}, {"a": 2, "b": "x"}], b="usual") == ["1 usual", "2 x"]


@pytest.mark.parametrize("items", [[], [{"a": "1\nqueue 9"}], [{"a": 1, "A": 2}]])
def test_bad_items_are_refused(items):
    with pytest.raises(HTCondorException):
        arguments_of(items)


def test_settings_are_typed_and_follow_the_subsystem(tmp_path):
    (tmp_path / "config").write_text("MAX_JOBS_RUNNING = 3 * 4\nWHO = all\nSCHEDD.WHO = me\n")
    htcondor2.reload_config(tmp_path / "config")
    assert (param["max_jobs_running"], param["WHO"], param["SCHEDD.WHO"]) == (12, "all", "me")
    del param["WHO"]
    assert "WHO" not in param
    assert "MAX_JOBS_RUNNING" in list(param)


def test_user_maps_reach_expressions_until_they_are_reloaded(tmp_path):
    (tmp_path / "map").write_text("* ann physics\n")
    group = htcondor2.classad.ExprTree('userMap("groups", "ann")')
    htcondor2.load_a_config_usermap_file("groups", tmp_path / "map")
    assert group.eval() == "physics"
    htcondor2.reload_config_usermaps()
    assert group.eval() is htcondor2.classad.Value.Undefined


def test_a_pool_that_is_not_there_is_named():
    with pytest.raises(HTCondorException, match="No access point answers at"):
        htcondor2.Schedd().query()


def test_what_is_not_supported_says_so():
    with pytest.raises(HTCondorException, match="Exporting jobs is not supported"):
        htcondor2.Schedd().export_jobs("true", "a", "b")


@pytest.mark.parametrize(
    ("edge", "parents"),
    [
        (dags.ManyToMany(), ["0123"] * 4),
        (dags.OneToOne(), ["0", "1", "2", "3"]),
        (dags.Grouper(2, 2), ["01", "01", "23", "23"]),
        (dags.Slicer(slice(None, None, 2), slice(1, None)), ["", "0", "2", ""]),
    ],
    ids=repr,
)
def test_dagman_reads_the_edges_that_were_meant(tmp_path, edge, parents):
    dag = dags.DAG()
    dag.layer(name="a", vars=[{}] * 4).child_layer(name="b", vars=[{}] * 4, edge=edge)
    nodes = read_dag([str(dags.write_dag(dag, tmp_path))], str(tmp_path)).nodes

    def above(node):
        return "".join(above(each) if each.is_noop else each.name[-1] for each in node.named_parents())

    assert [above(nodes[f"b:{index}"]) for index in range(4)] == parents


def test_dagman_reads_every_option_of_a_layer(tmp_path):
    dag = dags.DAG(max_jobs_by_category={"few": 2}, node_status_file=dags.NodeStatusFile("my status", 5))
    dag.layer(
        name="a",
        vars=[{"text": 'a "b" \\c'}],
        dir="some folder",
        retries=3,
        retry_unless_exit=7,
        pre=dags.Script("check", ["$JOB"]),
        priority=4,
        category="few",
        abort=dags.DAGAbortCondition(9, 1),
    )
    dag.final(name="last")
    read = read_dag([str(dags.write_dag(dag, tmp_path))], str(tmp_path))
    node = read.nodes["a:0"]
    assert (node.retries_max, node.unless_exit, node.priority, node.abort_on) == (3, 7, 4, 9)
    assert (node.directory, list(node.pre.words)) == ("some folder", ["check", "$JOB"])
    assert (read.category_limits, read.final.name) == ({"few": 2}, "last")
