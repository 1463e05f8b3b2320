"""condor_userprio, the Python API and the accounts' file, on a real pool."""

import json
import re
import sys
from pathlib import Path

import pytest
from support.waiting import wait_until

from kuntur.cm.store import read_accounts
from kuntur.model.errors import KunturError

CONFIG = """
NUM_CPUS = 3
UID_DOMAIN = lab
GROUP_NAMES = optics optics.lasers
GROUP_QUOTA_optics = 2
GROUP_QUOTA_optics.lasers = 3
EXPRESS = $(NEGOTIATOR)
DAEMON_LIST = $(DAEMON_LIST) EXPRESS
EXPRESS.NEGOTIATOR_JOB_CONSTRAINT = false
"""
SLEEPERS = (
    "executable = /bin/sleep\narguments = 600\naccounting_group = optics.lasers\naccounting_group_user = pat"
)
PAT = "optics.lasers.pat@lab"
API = f"""
import htcondor2, json
negotiator = htcondor2.Negotiator()
negotiator.setFactor("ann@lab", 30)
negotiator.setCeiling("ann@lab", 4)
negotiator.setUsage("ann@lab", 99)
name = "express@" + htcondor2.param["FULL_HOSTNAME"]
express = htcondor2.Collector().locate(htcondor2.DaemonType.Negotiator, name)
htcondor2.Negotiator(express).setFactor("ann@lab", 5)
ads = {{ad["Name"]: ad for ad in negotiator.getPriorities(rollup=True)}}
ann = [ads["ann@lab"][name] for name in ("PriorityFactor", "Ceiling", "AccumulatedUsage")]
print(json.dumps([ann, ads["optics"]["ResourcesUsed"], len(negotiator.getResourceUsage("{PAT}"))]))
"""


def account(pool, name, *columns):
    return pool.output("condor_userprio", name, "-af", *columns)


def test_accounts_are_shown_set_kept_through_a_crash_and_backed_up(make_pool):
    pool = make_pool(CONFIG)
    pool.submit(f"{SLEEPERS}\nqueue 3")
    pool.becomes("2", "condor_userprio", PAT, "-af", "ResourcesUsed")

    shown = pool.run("condor_userprio")
    assert re.search(r"(?m)^optics.lasers +3.00 +no +1000.00 +2 .*\n  pat@lab +500\.", shown.stdout)
    assert re.search(
        r"line \d+: GROUP_QUOTA_optics.lasers brings the quotas within optics to 3", shown.stderr
    )
    assert "brings the quotas within optics" in pool.logs() and "not supported" not in pool.logs()
    assert json.loads(pool.output(sys.executable, "-c", API)) == [[30, 4, 99], 2, 2]
    assert pool.output("condor_userprio", "-name", "express", "ann@lab", "-af", "PriorityFactor") == "5.0"
    for words, complaint in (
        (["-setfactor", "ann", "2"], "full name"),
        (["-setfactor", "ann@lab", "nan"], "needs a number"),
        (["-setceiling", "ann@lab", "-2"], "cannot be negative"),
        (["-cancelfloorlease", "ann@lab"], "has no lease"),
        (["-name", "nobody"], "no negotiator named nobody"),
    ):
        assert complaint in pool.run("condor_userprio", *words, status=1).stderr

    spool = Path(pool.output("condor_config_val", "SPOOL"))
    pool.run("condor_userprio", "-setfloor", "ann@lab", "1")
    used_s = wait_until(lambda: read_accounts(spool).accounts[""][PAT].weighted_seconds)
    pool.kill("cm")
    pool.becomes("2", "condor_userprio", PAT, "-af", "ResourcesUsed")
    assert float(account(pool, PAT, "WeightedAccumulatedUsage")) >= used_s
    assert account(pool, "ann@lab", "PriorityFactor", "Floor") == "30.0 1"

    assert pool.output("kuntur", "pool", "backup", "copy") == "Backed up 3 jobs and the accounts to copy"
    pool.run("condor_userprio", "-delete", "ann@lab")
    assert account(pool, "ann@lab", "Name") == ""
    assert "Restored the accounts" in pool.output("kuntur", "pool", "restore", "copy")
    assert account(pool, "ann@lab", "PriorityFactor") == "30.0"


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "Cannot read the accounts"),
        (
            '{"format": 1, "at": 0, "accounts": {"": {"ann@lab": {"priority": -1}}}}',
            "Cannot read the accounts",
        ),
        ('{"format": 2}', "has format 2"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, content, complaint):
    (tmp_path / "accounts.json").write_text(content)
    with pytest.raises(KunturError, match=complaint):
        read_accounts(tmp_path)
