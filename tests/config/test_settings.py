import pytest
from support.components import REPOSITORY

from kuntur.config import Config, ConfigError, Origin, load
from kuntur.config.detected import DETECTED
from kuntur.config.settings import SECTIONS, SETTINGS
from kuntur.config.settings.page import render
from kuntur.config.support import _lists, support_of


def configured(subsystem, **values):
    config = Config(subsystem, None, {})
    for line, (name, value) in enumerate(values.items(), 1):
        config.define(name, value, Origin("site", line))
    return config


def test_the_reference_page_is_current():
    page = (REPOSITORY / "docs/reference/settings.md").read_text()
    assert page == render(), "run: python -m kuntur.config.settings.page > docs/reference/settings.md"


def test_each_setting_is_listed_once():
    names = [setting.name.lower() for section in SECTIONS.values() for setting in section]
    assert sorted(names) == sorted(SETTINGS)
    assert DETECTED.keys() <= SETTINGS.keys()


def test_defaults_have_their_type():
    config = configured("TOOL")
    for name, type_, _, description in SETTINGS.values():
        getattr(config, "text" if type_ == "path" else type_)(name)
        assert description.endswith("."), name


@pytest.mark.parametrize(
    ("name", "support"),
    [
        ("spool", "implemented"),
        ("CLASSAD_USER_MAPFILE_Groups", "implemented"),
        ("SHADOW_QUEUE_UPDATE_INTERVAL", "obsolete"),
        ("SEC_DEFAULT_AUTHENTICATION", "obsolete"),
        ("SEC_CREDENTIAL_PRODUCER", "unsupported"),
        ("GANGLIAD_VERBOSITY", "unsupported"),
        ("second.XEN_BOOTLOADER", "unsupported"),
        ("Rack", "unknown"),
    ],
)
def test_support(name, support):
    assert support_of(name) == support


@pytest.mark.parametrize("kind", ["OBSOLETE", "UNSUPPORTED"])
def test_no_implemented_setting_is_named_among_the_others(kind):
    assert not _lists()[kind].exact & SETTINGS.keys()


def test_asking_for_what_is_always_so_earns_no_warning():
    assert not configured("SCHEDD", SCHEDD_ALLOW_LATE_MATERIALIZE="True").warnings()
    assert configured("SCHEDD", SCHEDD_ALLOW_LATE_MATERIALIZE="False").warnings()


def test_only_unsupported_settings_warn():
    config = configured(
        "SCHEDD", Mine="1", USE_SHARED_PORT="false", HAD_LIST="a, b", VM_TYPE="", CONDOR_HOST="127.0.0.1"
    )
    assert config.warnings() == ["site, line 3: HAD_LIST is not supported by Kuntur, and has no effect"]


@pytest.mark.parametrize("name", ["ENCRYPT_EXECUTE_DIRECTORY", "STARTD.NAMED_CHROOT"])
def test_the_execution_point_refuses_to_confine_less_than_asked(name):
    with pytest.raises(ConfigError, match=r"site, line 1: .*less confined"):
        configured("STARTD", **{name: "true"}).check_security()
    configured("STARTD", **{name: "False"}).check_security()
    configured("SCHEDD", **{name: "true"}).check_security()


def test_the_scenarios_configurations_are_accepted():
    paths = list(REPOSITORY.glob("conformance/scenarios/basics/*.config"))
    assert paths
    for path in paths:
        load("STARTD", environ={"CONDOR_CONFIG": str(path)}).check_security()
