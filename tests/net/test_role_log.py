"""The roles' logs."""

import os
import re
import time

import pytest

from kuntur.config import ConfigError, load
from kuntur.net.role_log import RoleLog, Rotation


def configured(folder, text=""):
    (folder / "config").write_text(f"LOG = {folder}\n{text}\n")
    return load("SCHEDD", environ={"CONDOR_CONFIG": str(folder / "config")})


@pytest.mark.parametrize(
    ("text", "rotation"),
    [
        ("", (10 << 20, 0, 1)),
        ("MAX_DEFAULT_LOG = 2 Kb", (2048, 0, 1)),
        ("MAX_DEFAULT_LOG = 1 Day\nMAX_SCHEDD_LOG = 5M\nMAX_NUM_SCHEDD_LOG = 3", (5 << 20, 0, 3)),
        ("MAX_DEFAULT_LOG = 1 DAY\nMAX_NUM_DEFAULT_LOG = 7\nMAX_STARTD_LOG = 1", (0, 86400, 7)),
        ("MAX_SCHEDD_LOG = 30 Min", (0, 1800, 1)),
        ("MAX_SCHEDD_LOG = 0", (0, 0, 1)),
    ],
)
def test_htcondors_limits_are_understood(tmp_path, text, rotation):
    assert Rotation.read(configured(tmp_path, text), "SCHEDD_LOG") == rotation


@pytest.mark.parametrize(
    "text",
    ["MAX_SCHEDD_LOG = lots", "MAX_NUM_SCHEDD_LOG = -1", "SCHEDD_LOG = SYSLOG", "SCHEDD_LOG = /dev/null/x"],
)
def test_a_mistake_is_refused_with_its_line(tmp_path, text):
    with pytest.raises(ConfigError, match=f"line 2: {text.split()[0]} "):
        RoleLog(configured(tmp_path, text), "ap")


def test_the_newest_entries_are_kept_in_order(tmp_path):
    log = RoleLog(configured(tmp_path, "MAX_SCHEDD_LOG = 50\nMAX_NUM_SCHEDD_LOG = 2"), "ap")
    for number in range(10):
        log.write(f"entry {number}")
    text = "".join((tmp_path / name).read_text() for name in ("ap.log.2", "ap.log.1", "ap.log"))
    assert re.findall(r"entry (\d)", text) == list("456789")
    assert len(list(tmp_path.glob("ap.log*"))) == 3


def test_a_new_period_begins_a_new_file(tmp_path):
    log = RoleLog(configured(tmp_path, "MAX_SCHEDD_LOG = 1 Wk"), "ap")
    log.write("then")
    os.utime(log.path, (0, time.time() - 8 * 86400))
    log.write("now")
    assert [(tmp_path / name).read_text().split()[2:] for name in ("ap.log.old", "ap.log")] == [
        ["then"],
        ["now"],
    ]


def test_an_entry_cannot_pass_for_two_and_follows_the_path(tmp_path):
    log = RoleLog(configured(tmp_path), "ap")
    os.rename(log.path, tmp_path / "moved")
    log.write("one\n2026-01-01 two \udcff")
    assert re.fullmatch(
        r"[-\d]{10} [:.\d]{12} one\n    2026-01-01 two \\udcff\n", (tmp_path / "ap.log").read_text()
    )


def test_each_role_writes_where_its_setting_says(make_pool, tmp_path):
    pool = make_pool("NEGOTIATOR_LOG = $(LOG)/NegotiatorLog")
    texts = {}
    for name, role in (("MASTER", "master"), ("SCHEDD", "ap"), ("COLLECTOR", "cm"), ("STARTD", "ep")):
        with open(pool.output("condor_config_val", f"{name}_LOG")) as file:
            texts[role] = file.read()
        assert f"starting {role} as process" in texts[role]
    assert re.search("WARNING: .*NEGOTIATOR_LOG has no effect", texts["cm"])
    assert "has opened its link /v1/links/slots" in texts["cm"]
    pool.reconfigure(f"SCHEDD_LOG = {tmp_path}/SchedLog")
    assert "Reconfigured" in (tmp_path / "SchedLog").read_text()
