import os
import subprocess
import sys

import pytest

from kuntur.config import ConfigError, includes, load, loading
from kuntur.config.templates import CATEGORIES, templates_of

HOST = os.uname().nodename.partition(".")[0]


@pytest.fixture
def configure(tmp_path, monkeypatch):
    monkeypatch.delenv("_CONDOR_DOCKER")

    def configure(text, subsystem="TOOL", local_name=None, **environ):
        (tmp_path / "main").write_text(text)
        return load(subsystem, local_name, {"CONDOR_CONFIG": str(tmp_path / "main"), **os.environ, **environ})

    return configure


def test_the_personal_pool_needs_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "SYSTEM_FILES", ())
    monkeypatch.setattr(loading, "condor_home", str)
    for environ, home in [
        ({"HOME": "/h"}, "/h/.local/state/kuntur"),
        ({"HOME": "/h", "XDG_STATE_HOME": "/s"}, "/s/kuntur"),
        ({"XDG_STATE_HOME": "/s", "KUNTUR_HOME": "/k$(x)"}, "/k$(x)"),
    ]:
        config = load(environ=environ)
        assert (config.source, config.text("SPOOL")) == ("personal", f"{home}/{HOST}/spool")
    (tmp_path / "condor_config").write_text("A = 1")
    assert load(environ={"KUNTUR_HOME": str(tmp_path)}).integer("A") == 1


def test_an_installed_htcondor_is_noticed(tmp_path, monkeypatch):
    (tmp_path / "system").write_text("A = 1")
    monkeypatch.setattr(loading, "SYSTEM_FILES", (str(tmp_path / "system"),))
    assert (load(environ={}).source, load(environ={}).get("A")) == ("system", "1")
    assert load(environ={"KUNTUR_HOME": str(tmp_path)}).source == "personal"


def test_the_users_file_comes_last_except_for_root(configure, tmp_path, monkeypatch):
    (tmp_path / ".condor").mkdir()
    (tmp_path / ".condor/user_config").write_text("A = $(A) user")
    for uid, value in [(1000, "main user"), (0, "main")]:
        monkeypatch.setattr(os, "geteuid", lambda uid=uid: uid)
        assert configure("A = main", HOME=str(tmp_path)).get("A") == value


def test_each_pool_has_a_short_socket_folder(configure):
    folders = {configure(f"LOCAL_DIR = /{name * 300}").text("DAEMON_SOCKET_DIR") for name in "ab"}
    assert len(folders) == 2
    assert all(len(folder) < 40 for folder in folders)
    assert configure("DAEMON_SOCKET_DIR = auto").text("DAEMON_SOCKET_DIR").startswith("/tmp/kuntur-")


def test_the_host_name_may_be_built_from_itself(configure):
    assert configure("NETWORK_HOSTNAME = $(HOSTNAME).lab.example").get("UID_DOMAIN") == f"{HOST}.lab.example"
    assert configure("DEFAULT_DOMAIN_NAME = $(UID_DOMAIN)").text("UID_DOMAIN").startswith(HOST)


def test_typed_readers(configure):
    config = configure(
        "N = 2 * $(MINUTE)\nR = 1 / 4.0\nB = yes\nC = 1 > 2\nW = a,b  c\nE = x+1\nHOUR =\nBad = 1 +"
    )
    assert (config.integer("n"), config.real("R"), config.boolean("B"), config.boolean("C")) == (
        120,
        0.25,
        True,
        False,
    )
    assert (config.words("W"), str(config.expression("E")), config.expression("none")) == (
        ["a", "b", "c"],
        "x + 1",
        None,
    )
    assert (config.integer("HOUR"), config.integer("none", 7), config.get("HOUR")) == (3600, 7, None)
    assert [config.is_set(name) for name in ("n", "HOUR", "MINUTE")] == [True, False, False]
    for reader in (config.integer, config.real, config.boolean, config.expression):
        with pytest.raises(ConfigError, match="main, line 8: Bad "):
            reader("Bad")


def test_sizes_may_have_units(configure):
    config = configure("A = 10 Mb\nB = 1.5k\nC = 2 * 3")
    assert [config.size(name) for name in "ABC"] == [10 * 2**20, 1536, 6]


def test_a_site_can_add_to_htcondors_default_policy(configure):
    assert configure("PREEMPT = $(PREEMPT) || Late").text("PREEMPT").lower() == "false || late"


def test_names_lose_the_readers_own_prefix(configure):
    config = configure("A = 1\nSTARTD.Rack = 2\nSCHEDD.B = 3\nGROUP_QUOTA_a.b = 4", "STARTD")
    assert config.names() == ["A", "Rack", "SCHEDD.B", "GROUP_QUOTA_a.b"]


def test_an_error_names_the_included_file(configure, tmp_path):
    (tmp_path / "inner").write_text("A = 1\n\nA += 2\n")
    with pytest.raises(ConfigError, match="inner, line 3: expected NAME = VALUE"):
        configure("include : $(CONFIG_ROOT)/inner")


def test_included_commands_are_bounded(configure, monkeypatch):
    assert "status 1" in configure("include command : false").notices[0]
    monkeypatch.setattr(includes, "MAX_FILE_CHARACTERS", 2**20)
    with pytest.raises(ConfigError, match=r"line 1: .*printed more than"):
        configure("include command : yes")
    monkeypatch.setattr(includes, "COMMAND_SECONDS", 0.05)
    with pytest.raises(ConfigError, match=r"line 1: .*ran for more than"):
        configure("include command : sleep 60")


def test_an_endless_file_is_refused(configure):
    with pytest.raises(ConfigError, match="larger than 64 MiB"):
        configure("include : /dev/zero")


@pytest.mark.parametrize("use", [f"{each}:{name}" for each in CATEGORIES for name in templates_of(each)])
def test_every_template_gives_well_formed_policy(configure, use):
    config = configure(f"DEFAULT_CHECKPOINT_DESTINATION_PREFIX = s3://b\nuse {use}(1, 2, 3, 4, 5)\n1 = true")
    assert config.definitions.keys() - {"1", "default_checkpoint_destination_prefix"} or config.notices
    for name in config.names():
        policy = (
            "START",
            "SUSPEND",
            "CONTINUE",
            "PREEMPT",
            "WANT_",
            "UWCS_",
            "SUBMIT_REQUIREMENT_",
            "SYSTEM_ON",
        )
        if name.startswith(policy) and not name.startswith("STARTD") and not name.endswith("_NAMES"):
            assert config.expression(name) is not None


def test_loading_imports_nothing_heavy(tmp_path):
    (tmp_path / "condor_config").write_text("A = $(LOG)\n")
    code = "import sys, kuntur.config as c; c.load().text('A'); print(*sys.modules)"
    environ = os.environ | {"KUNTUR_HOME": str(tmp_path)}
    modules = subprocess.check_output(
        [sys.executable, "-c", code], env=environ, text=True, timeout=60
    ).split()
    assert not {"kuntur.classad", "kuntur.config.support", "socket", "subprocess", "random"} & set(modules)
