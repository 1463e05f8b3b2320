import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.dag_rig import DagRig
from support.fuzzing import damaged

from kuntur.config import ConfigError, load
from kuntur.dagman import rescue
from kuntur.dagman.files import Paths
from kuntur.dagman.language import read_dag
from kuntur.dagman.options import Options

NAME_LETTERS = "ab1_-.#:=$é\\"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("languages")


def read_rescue(folder):
    dag = read_dag(["rig.dag"], str(folder))
    rescue.apply(
        dag, Paths(["rig.dag"], Options(), str(folder)), "rescue", load(environ={"CONDOR_CONFIG": "ONLY_ENV"})
    )
    return dag


@given(st.dictionaries(st.text(NAME_LETTERS, max_size=3).map("n{}x".format), st.booleans(), min_size=1))
def test_a_rescue_file_spares_just_the_nodes_that_succeeded(folder, succeeds):
    rig = DagRig(folder, "".join(f"JOB {name} s\n" for name in succeeds))
    for name, does in succeeds.items():
        rig.end(name, code=int(not does))
    (folder / "rescue").write_text("".join(rescue.lines(rig.workflow, "Rescue", resets_retries=False)))
    assert {name: node.is_premarked for name, node in read_rescue(folder).nodes.items()} == succeeds


@given(damaged(st.just(b"# Rescue\nDONE a\nRETRY b 2 UNLESS-EXIT 3\n"), ["DONE", "RETRY", "a"]))
def test_a_damaged_rescue_file_is_read_or_refused_by_line(folder, content):
    (folder / "rig.dag").write_text("JOB a s\nJOB b s")
    (folder / "rescue").write_bytes(content)
    try:
        assert list(read_rescue(folder).nodes) == ["a", "b"]
    except ConfigError as error:
        assert error.origin
