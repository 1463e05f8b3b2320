"""STARTD_CRON with real programs, and the owner's keyboard."""

import asyncio
import os
import time

import pytest
import uvloop
from support.ep_rig import Rig, config_of

from kuntur.classad import UNDEFINED
from kuntur.config import ConfigError
from kuntur.ep.cron import Cron
from kuntur.ep.cron_jobs import read_cron
from kuntur.ep.senses import Senses

JOB = "STARTD_CRON_JOBLIST = probe\nSTARTD_CRON_probe_EXECUTABLE = /bin/sh\n"


def play(tmp_path, script, settings, *steps):
    """Each step is a condition on the rig to wait for, or more settings to reconfigure with."""
    (tmp_path / "probe").write_text(script)
    text = f"{JOB}STARTD_CRON_probe_ARGS = probe\nSTARTD_CRON_probe_CWD = {tmp_path}\n{settings}\n"
    rig = Rig(tmp_path, "NUM_SLOTS = 3")

    async def run():
        cron = Cron(rig.send, lambda: rig.core.machine)
        async with asyncio.timeout(60):
            for step in ("", *steps):
                if isinstance(step, str):
                    cron.reconfigure(read_cron(config_of(tmp_path, text + step)))
                while callable(step) and not step(rig):
                    await asyncio.sleep(0.01)
        await cron.close()

    uvloop.run(run())
    return rig


def shows(name, *values):
    return lambda rig: [value for (value,) in rig.slots(name).values()] == list(values)


def test_ads_go_to_the_slots_that_they_name_and_leave_with_their_job(tmp_path):
    script = r"""printf '\357\273\277Value=1\r\nSlotId=1\r\n-s1\r\n\r\nValue = 2\nnonsense\n'
    printf 'SlotMergeConstraint = SlotID == 2\n- s2\nValue=10\n- update:true\n'"""
    steps = shows("My_Value", 1, 2, 10), "STARTD_CRON_JOBLIST =", shows("My_Value", *[UNDEFINED] * 3)
    play(tmp_path, script, "STARTD_CRON_probe_MODE = OneShot\nSTARTD_CRON_probe_PREFIX = My_", *steps)


def test_a_program_that_stays_replaces_its_ad_and_is_killed_at_the_end(tmp_path):
    script = 'echo Old=1; echo -; echo "Pid=$$"; echo "Color=\\"$COLOR\\""; echo -; exec sleep 600'
    settings = (
        "STARTD_CRON_probe_MODE = WaitForExit\nSTARTD_CRON_probe_SLOTS = 2\nSTARTD_CRON_probe_ENV = COLOR=red"
    )
    rig = play(tmp_path, script, settings, shows("Color", UNDEFINED, "red", UNDEFINED))
    old, pid = rig.slots("Old", "Pid")["slot2"]
    assert old is UNDEFINED
    assert not os.path.exists(f"/proc/{pid}")


def test_a_child_that_keeps_the_output_open_does_not_hold_up_the_ad(tmp_path):
    play(tmp_path, "sleep 600 & echo Well=true", "STARTD_CRON_probe_PERIOD = 1h", shows("Well", *[True] * 3))


def test_a_one_shot_runs_again_at_a_reconfig_if_asked_to(tmp_path):
    settings = "STARTD_CRON_probe_MODE = oneshot\nSTARTD_CRON_probe_RECONFIG_RERUN = true"
    play(
        tmp_path,
        "echo >>runs; echo Runs=$(wc -l <runs)",
        settings,
        shows("Runs", 1, 1, 1),
        "",
        shows("Runs", 2, 2, 2),
    )


@pytest.mark.parametrize(
    ("first_run", "complaint"),
    [
        ("sleep 600", "was killed"),
        ("yes | tr -d '\\n'", "failed"),
        ("echo sick >&2; exit 3", "status 3: sick"),
    ],
)
def test_a_bad_run_is_logged_and_the_next_one_counts(tmp_path, caplog, first_run, complaint):
    script = f"[ -e ran ] && exec echo Well=true; touch ran; {first_run}"
    play(
        tmp_path,
        script,
        "STARTD_CRON_probe_PERIOD = 1s\nSTARTD_CRON_probe_KILL = true",
        shows("Well", *[True] * 3),
    )
    assert complaint in caplog.text


@pytest.mark.parametrize(
    ("settings", "line", "words"),
    [
        ("STARTD_CRON_JOBLIST = other", 6, "STARTD_CRON_other_EXECUTABLE is not set"),
        ("", 5, "PERIOD is not set"),
        ("STARTD_CRON_probe_PERIOD = soon", 6, "must be a number"),
        ("STARTD_CRON_probe_MODE = Hourly", 6, "must be Periodic"),
        ("STARTD_CRON_probe_METRICS = MEAN:x\nSTARTD_CRON_probe_PERIOD = 5*60", 6, "SUM:Name"),
    ],
)
def test_mistakes_name_their_line(tmp_path, settings, line, words):
    with pytest.raises(ConfigError, match=rf"ep\.config, line {line}\b.*{words}"):
        read_cron(config_of(tmp_path, JOB + settings))


def test_the_owner_shows_at_terminals_and_in_keyboard_interrupts(tmp_path):
    now, interrupts = time.time(), tmp_path / "interrupts"
    (tmp_path / "pts").mkdir()
    for name, idle_s in (("pts/3", 5), ("console", 15)):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (now - idle_s, 0))
    senses = Senses(now, str(tmp_path), str(interrupts))

    def idle(settings, keys=0, ticks=0):
        interrupts.write_text(f"  0: {ticks} 0 IO-APIC 2-edge timer\n  1: {keys} 0 IO-APIC 1-edge i8042\n")
        sensed = senses.read(config_of(tmp_path, settings))
        late_s = time.time() - now
        return pytest.approx((sensed.keyboard_idle_s, sensed.console_idle_s), abs=late_s + 1)

    assert idle("") == (1200, 1200)
    assert idle("use POLICY : Desktop") == (5, 15)
    assert idle("use POLICY : Desktop", ticks=9) == (5, 15)
    assert idle("use POLICY : Desktop", keys=1) == (0, 0)
