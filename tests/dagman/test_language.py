import contextlib
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kuntur.config import Origin
from kuntur.dagman.core.graph import Inline, Variable
from kuntur.dagman.language import DagError, read_dag, reader
from kuntur.dagman.language.commands import USAGES


@pytest.fixture
def read(tmp_path):
    def read_text(text, others=None, files=("a.dag",), **options):
        for name, content in {"a.dag": text, **(others or {})}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_dag(files, str(tmp_path), **options)

    return read_text


def parents(dag):
    return {name: " ".join(each.name for each in node.named_parents()) for name, node in dag.nodes.items()}


def test_commands_come_in_any_order_case_and_layout(read):
    text = "\ufeffparent\ta \\\r\n  # why\r\n  child b\r\n\r\n// old\r\n"
    text += '  Job a "my file.sub" dir x noop \r\nJOB b s'
    dag = read(text)
    assert parents(dag) == {"a": "", "b": "a"}
    assert (dag.nodes["a"].file, dag.nodes["a"].directory, dag.nodes["a"].is_noop) == (
        "my file.sub",
        "x",
        True,
    )


def test_variables_are_unescaped(read):
    dag = read('JOB a s\nVARS a x="q\\"\\\\\\n" +y = 2 z=\'p q\'\nVARS a APPEND append=""')
    assert dag.nodes["a"].variables == (
        Variable("x", 'q"\\\\n', None),
        Variable("+y", "2", None),
        Variable("z", "p q", None),
        Variable("append", "", True),
    )


def test_inline_and_named_descriptions(read):
    dag = read("JOB a named\nSUBMIT-DESCRIPTION named @=end\nx = {\n}\n@end\nJOB b {\n y = 1\n} DIR d")
    assert dag.nodes["a"].inline == Inline("x = {\n}", Origin("a.dag", 2))
    assert (dag.nodes["b"].inline.text, dag.nodes["b"].directory) == (" y = 1", "d")


def test_many_parents_join_many_children_with_few_edges(read):
    names = [[f"{side}{n}" for n in range(50)] for side in "pc"]
    jobs = "".join(f"JOB {name} s\n" for side in names for name in side)
    dag = read(f"{jobs}PARENT {' '.join(names[0])} CHILD {' '.join(names[1])}")
    assert (dag.count_edges(), dag.widths(), parents(dag)["c7"]) == (100, [50, 50], " ".join(names[0]))


def test_a_splice_scopes_names_folders_categories_and_all_nodes(read):
    inner = "JOB x s DIR deep\nJOB y s\nCATEGORY x c\nCATEGORY y +all\nMAXJOBS c 1\nRETRY ALL_NODES 2\nDOT d"
    dag = read("JOB a s\nSPLICE in i.dag DIR sub\nPARENT a CHILD in\nMAXJOBS in+c 5", {"sub/i.dag": inner})
    found = {name: (node.directory, node.category, node.retries_max) for name, node in dag.nodes.items()}
    assert found == {"a": ("", "", 0), "in+x": ("sub/deep", "in+c", 2), "in+y": ("sub", "+all", 2)}
    assert (dag.category_limits, dag.dot_file) == ({"in+c": 5}, None)
    assert dag.warnings == ["sub/i.dag, line 7: DOT has no effect in a splice"]


def test_several_files_are_numbered_and_may_run_in_their_folders(read):
    dag = read("JOB a s", {"d/b.dag": "JOB a s"}, files=["a.dag", "d/b.dag"], uses_dag_folders=True)
    assert {name: node.directory for name, node in dag.nodes.items()} == {"0.a": "", "1.a": "d"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "PARENT a CHILD b\nPARENT b CHILD c\nPARENT c CHILD a",
            "1: these nodes form a cycle: a -> b -> c -> a",
        ),
        ("PARENT a b CHILD b c", "2: these nodes form a cycle: b -> b"),
        ("PARENT a CHILD B", "4: there is no node 'B'; did you mean b?"),
        ("PARENT a b", "4: write PARENT name... CHILD name..."),
        ("JOB a s", "4: there is a node a already (a.dag, line 1)"),
        ("JOB x+y s", "4: the name 'x+y' holds a +"),
        ("JOB Child s", "4: Child is a word of the language"),
        ("JOB d s # why", "4: '#' is not expected here; a comment needs a line of its own"),
        ("JOB d {\nx = 1", "4: this description never ends"),
        ("RETRI a 1", "4: 'RETRI' is not a command of the DAG language: did you mean RETRY?"),
        ("RETRY a many", "4: the number of retries must be a whole number, not 'many'"),
        ('VARS a x="open y="shut"', '4: expected name="value" at \'shut"\''),
        ("VARS a x=“1”", "4: the value of x is in curly quotes"),
        ('VARS a queue_n="1"', "4: a variable's name may not begin with 'queue'"),
        ("FINAL f s\nPARENT a CHILD f", "5: f is a FINAL node"),
        ("FINAL f s\nFINAL g s", "5: a DAG has one FINAL node"),
        ("INCLUDE a.dag", "4: a.dag would be inside itself: a.dag -> a.dag"),
        ("SPLICE s absent.dag", "4: cannot read absent.dag: No such file"),
        ("SPLICE s p.dag\nSPLICE t p.dag\nCONNECT s t", "6: s has PIN_OUT [1] and t has PIN_IN []"),
        ("SPLICE s p.dag\nRETRY s 1", "5: 's' is a splice"),
        ("REJECT", "4: this DAG is marked REJECT"),
    ],
)
def test_a_mistake_is_named_with_its_line(read, text, message):
    with pytest.raises(DagError) as raised:
        read(f"JOB a s\nJOB b s\nJOB c s\n{text}", {"p.dag": "JOB x s\nPIN_OUT x 1"})
    assert str(raised.value).startswith(f"a.dag, line {message}")


def test_utf16_is_refused_by_name(read):
    with pytest.raises(DagError, match="not UTF-16"):
        read("JOB a s".encode("utf-16"))


@pytest.mark.parametrize("line", ["INCLUDE {}.dag", "SPLICE s {}.dag"])
def test_nesting_has_a_limit(read, line):
    files = {f"{n}.dag": line.format(n + 1) for n in range(reader.NESTING_MAX + 1)}
    with pytest.raises(DagError, match="nest more than 64 deep"):
        read(line.format(0), files)


def test_splices_that_double_at_each_level_are_refused(read, monkeypatch):
    monkeypatch.setattr(reader, "FILES_MAX", 500)
    files = {f"{n}.dag": f"SPLICE a {n + 1}.dag\nSPLICE b {n + 1}.dag" for n in range(40)}
    with pytest.raises(DagError, match="more than 500 files"):
        read("INCLUDE 0.dag", files | {"40.dag": "JOB x s"})


WORDS = (
    'a b s CHILD PARENT ALL_NODES EXTERNAL DIR DEFER DEBUG PRE ALL SET GET { } @=e @e 0 1 -1 5% x="1" " \' \\'
)
LINES = st.tuples(
    st.sampled_from([*USAGES, "}", ""]),
    st.lists(st.sampled_from([*WORDS.split(), "a.dag", "p.dag", '""']) | st.text(max_size=3), max_size=6),
).map(lambda line: " ".join([line[0], *line[1]]))


@given(st.lists(LINES, max_size=4))
def test_any_text_gives_a_dag_or_a_located_mistake(read, lines):
    with contextlib.suppress(UnicodeEncodeError):
        try:
            dag = read("\n".join(["JOB a s", "JOB b s", *lines]), {"p.dag": "JOB x s\nPIN_OUT x 1"})
        except DagError as error:
            assert all(each.reason and os.path.basename(each.origin.source) for each in error.problems)
        else:
            assert sum(dag.widths()) == len(dag.nodes)
