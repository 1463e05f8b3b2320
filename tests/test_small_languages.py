"""Arguments, user maps, rescue files and invitations."""

import base64
import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.dag_rig import DagRig
from support.fuzzing import as_bytes, damaged, soup

from kuntur.classad import Ad
from kuntur.config import ConfigError, load
from kuntur.config.addresses import split_address
from kuntur.dagman import rescue
from kuntur.dagman.files import Paths
from kuntur.dagman.language import read_dag
from kuntur.dagman.options import Options
from kuntur.envoy.enrolment import Invitation
from kuntur.model.arguments import arguments_of, environment_of, join_environment, join_quoted
from kuntur.model.errors import KunturError
from kuntur.transform import load_user_maps

KEYS = ["a", "/", "/(a)|b/", "/^(a+)+$/i", "/[/", '"', '"a b"', "\\", "\\1", "\\9", "(", "*", " ", "#"]
NAME_LETTERS = "ab1_-.#:=$é\\"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("languages")


def config_with(**settings):
    environ = {f"_CONDOR_{name}": str(value) for name, value in settings.items()}
    return load("SCHEDD", environ={"CONDOR_CONFIG": "/dev/null", **environ})


@given(soup([*"'\"=;\\ \n", "''", "a=b"]), st.booleans())
def test_arguments_are_refused_or_can_be_written_again(text, is_quoted):
    arguments, environment = ("Arguments", "Environment") if is_quoted else ("Args", "Env")
    words, variables = [], {}
    with contextlib.suppress(ValueError):
        words = arguments_of(Ad({arguments: text}))
    with contextlib.suppress(ValueError):
        variables = environment_of(Ad({environment: text}))
    again = Ad({"Arguments": join_quoted(words), "Environment": join_environment(variables)})
    assert (arguments_of(again), environment_of(again)) == (words, variables)


@given(
    st.lists(st.tuples(soup(KEYS, 3), soup(KEYS, 2)), max_size=3), soup(["a", "b", "a" * 40]), st.booleans()
)
def test_any_map_file_maps_or_is_named_in_a_complaint(folder, rows, subject, by_prefix):
    (folder / "map").write_bytes(as_bytes("".join(f"* {key} {value}\n" for key, value in rows)))
    config = config_with(
        SCHEDD_CLASSAD_USER_MAP_NAMES="m",
        CLASSAD_USER_MAPFILE_m=folder / "map",
        CLASSAD_USER_MAP_PREFIX_m=by_prefix,
    )
    config.notices.clear()
    try:
        assert isinstance(load_user_maps(config)["m"](subject), str | None)
    except ConfigError as error:
        config.notices.append(str(error))
    assert all(str(folder / "map") in notice for notice in config.notices)


def read_rescue(folder):
    dag = read_dag(["rig.dag"], str(folder))
    rescue.apply(dag, Paths(["rig.dag"], Options(), str(folder)), "rescue", config_with())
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


def invitation(claims='{"role": "ep"}'):
    token = ".".join(base64.urlsafe_b64encode(as_bytes(part)).decode() for part in ("{}", claims, "sign"))
    return f"kuntur://head:9618/{'0a' * 32}/{token.replace('=', '')}"


@given(st.lists(st.tuples(st.integers(0, len(invitation())), st.sampled_from([" ", "\r\n", "\n\t"]))))
def test_an_invitation_survives_being_broken_into_lines(breaks):
    text = invitation()
    for at, blank in breaks:
        text = text[:at] + blank + text[at:]
    assert Invitation.parse(text) == Invitation.parse(invitation())


@given(
    damaged(st.just(invitation().encode()), "/:.[]").map(lambda data: data.decode(errors="surrogateescape"))
    | soup(['{"role":', '"ep"', "}", "[", "[" * 5000, "null", json.dumps({"role": []})]).map(invitation)
)
def test_a_damaged_invitation_is_refused_or_has_an_address(text):
    with contextlib.suppress(KunturError):
        host, port = split_address(Invitation.parse(text).address)
        assert host and 0 <= port < 1 << 16
