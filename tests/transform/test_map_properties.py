import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.fuzzing import as_bytes, soup

from kuntur.config import ConfigError, load
from kuntur.transform import load_user_maps

KEYS = ["a", "/", "/(a)|b/", "/^(a+)+$/i", "/[/", '"', '"a b"', "\\", "\\1", "\\9", "(", "*", " ", "#"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("languages")


def config_with(**settings):
    environ = {f"_CONDOR_{name}": str(value) for name, value in settings.items()}
    return load("SCHEDD", environ={"CONDOR_CONFIG": "/dev/null", **environ})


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
