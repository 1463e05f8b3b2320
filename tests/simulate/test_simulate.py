import json
import re
from pathlib import Path

import pytest
from support.pool import run

from kuntur.model.errors import KunturError
from kuntur.simulate.report import report
from kuntur.simulate.run import Run
from kuntur.simulate.workload import read_workload

MONTH = Path(__file__).parents[2] / "examples" / "month"
WORKLOAD = """
machines = [{ name = "wn", count = 2, cpus = 2 }]
work = [
  { user = "ann", jobs = 8, runtime = "1h", submit = "accounting_group = a" },
  { user = "bob", jobs = 4, runtime = 3600, start = "30m", submit = "accounting_group = b" },
  { user = "cy", jobs = 1, runtime = 1, submit = "request_cpus = 3" },
]
"""


def named(rows):
    return {row["name"]: row for row in rows}


def simulated(tmp_path, workload, config=""):
    (tmp_path / "w.toml").write_bytes(workload.encode())
    (tmp_path / "c.conf").write_text(config)
    study = read_workload(str(tmp_path / "w.toml"), seed=0)
    study.check()
    return report("c", Run(study, str(tmp_path / "c.conf")).to_the_end(lambda _: None))


def test_two_configurations_are_compared_as_json_and_as_a_table(tmp_path):
    (tmp_path / "w.toml").write_text(WORKLOAD)
    (tmp_path / "open.conf").write_text("")
    (tmp_path / "capped.conf").write_text(
        "GROUP_NAMES = a b\nGROUP_QUOTA_a = 2\nGROUP_QUOTA_b = 2\nGROUP_QUOTA_c = 1"
    )
    command = ["kuntur", "simulate", "w.toml", "-c", "open.conf", "-c", "capped.conf"]
    first, second = json.loads(run(*command, "--json", cwd=tmp_path).stdout)["runs"]
    assert [round(each["duration_s"] / 3600, 2) for each in (first, second)] == [3, 4]
    assert [round(each["total"]["utilization"], 2) for each in (first, second)] == [1, 0.75]
    assert [round(named(each["groups"])["b"]["wait_median_s"]) for each in (first, second)] == [1800, 0]
    assert named(first["groups"])["a"]["share"] == pytest.approx(2 / 3, abs=0.001)
    assert named(first["users"])["cy"]["still_waiting"] == 1
    assert first["timeline"]["busy_cores"]["a"][10] == 4

    shown = run(*command, cwd=tmp_path)
    assert re.search(r"(?m)^b +4 / 4 +0 / 0 +30.0m / 0.0s .* - / 50.0%$", shown.stdout)
    assert "capped.conf, line 4: GROUP_QUOTA_c has no effect" in shown.stderr


def test_a_small_copy_of_the_example_keeps_its_promises(tmp_path):
    text = (MONTH / "month.toml").read_text().replace("days = 30", "days = 1")
    text = text.replace("count = 40", "count = 3").replace(
        "users = 10, waiting = 20", "users = 2, waiting = 9"
    )
    made = simulated(tmp_path, text, (MONTH / "site.conf").read_text())
    assert named(made["machines"])["wn"]["utilization"] > 0.95
    assert named(made["categories"])["express"]["wait_max_s"] < 0.1
    assert not made["refused"] and not made["warnings"]


def test_accounts_weights_and_refusals_show(tmp_path):
    workload = """
    days = 0.01
    machines = [{ name = "fast", cpus = 1, config = "SLOT_WEIGHT = 3" }, { name = "slow", cpus = 1 }]
    accounts = [{ submitter = "bob", ceiling = 1 }]
    work = [
      { user = "bob", waiting = 1, runtime = "1d" },
      { user = "ann", waiting = 1, runtime = "1d", start = 1 },
      { user = "cy", waiting = 2, runtime = "1d" },
    ]
    """
    made = simulated(tmp_path, workload, 'SUBMIT_REQUIREMENT_NAMES = X\nSUBMIT_REQUIREMENT_X = Owner != "cy"')
    assert {row["name"]: round(row["share"], 2) for row in made["users"]} == {"ann": 0.75, "bob": 0.25}
    assert [each["jobs"] for each in made["refused"]] == [2]


def test_a_file_saved_on_windows_gives_the_same(tmp_path):
    assert simulated(tmp_path, "\ufeff" + WORKLOAD.replace("\n", "\r\n")) == simulated(tmp_path, WORKLOAD)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("cpus = 2", "cpus = ", "w.toml: .* line 2"),
        ("cpus = 2", "cores = 2", r"unknown field `cores` - at `machines\[0\]`"),
        ("count = 2", "count = 20000", "at most 10,000 machines"),
        ('"1h"', '"1 week"', r"not a time .* `work\[0\]`"),
        ('"1h"', '["2h", "1h"]', "from the shorter time"),
        ('runtime = "1h"', 'mix = ["sizes"]', "names the mix sizes"),
        ("request_cpus = 3", "queue 3", "takes no queue statement"),
        ("request_cpus = 3", "max_idle = 1", "must describe one job"),
        (WORKLOAD, "", "describes no machines"),
        ("jobs = 8", "waiting = 8", "never ends"),
        ("request_cpus = 3", "request_cpus = (", "request_cpus"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, complaint):
    with pytest.raises(KunturError, match=complaint):
        simulated(tmp_path, WORKLOAD.replace(old, new, 1))


def test_a_pool_replays_its_own_history_and_so_do_its_files(make_pool):
    pool = make_pool("NUM_CPUS = 2\nSTARTD_ATTRS = HasDish\nHasDish = true")
    pool.submit('executable = /bin/true\nlog = log\nrequirements = HasDish\n+JobCategory = "quick"\nqueue 3')
    pool.finish("log")
    pool.becomes("1\n1\n1", "condor_history", "-af", "ClusterId")
    (live,) = json.loads(pool.output("kuntur", "simulate", "--json"))["runs"]
    assert named(live["categories"])["quick"]["finished"] == 3
    assert live["machines"][0]["cores"] == 2

    (pool.folder / "jobs").write_text(pool.output("condor_history", "-long") + "\n\n")
    (pool.folder / "slots").write_text(pool.output("condor_status", "-long"))
    said = pool.output("kuntur", "simulate", "--history", "jobs", "--machines", "slots", "--json")
    assert json.loads(said)["runs"][0]["total"]["finished"] == 3
