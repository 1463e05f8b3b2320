import json
import os

import pytest

from kuntur.config import ConfigError
from kuntur.submit.factory import Factory

RUN = "executable = run.sh\nmax_idle = 5\n"


def thawed(cluster):
    return Factory.thaw(json.loads(json.dumps(cluster.factory)))


def test_any_job_of_a_huge_cluster_is_made_at_once(prepare):
    [cluster] = prepare(RUN + "arguments = $(Process)\nqueue 100000000\n").clusters
    factory = thawed(cluster)
    assert (cluster.jobs, factory.count, cluster.ad["JobMaterializeMaxIdle"]) == ([], 100_000_000, 5)
    assert factory.job(99_999_999) == {"Args": "99999999"}


def test_the_access_point_needs_no_file_and_no_environment(prepare, folder):
    (folder / "items").write_bytes(b"a\ncaf\xe9\n")
    (folder / "more").write_text("output = $ENV(TAG).$(Item)\n")
    text = RUN + "include : more\ngetenv = KEPT\nenvironment = N=$(Row)\nqueue from items\n"
    [cluster] = prepare(text, environ={"TAG": "v1", "KEPT": "yes", "SECRET": "hunter2"}).clusters
    for name in ("items", "more", "run.sh"):
        os.remove(name)
    assert thawed(cluster).job(1) == {"Out": "v1.caf\udce9", "Environment": "KEPT=yes N=1"}
    assert cluster.factory["state"].isascii()
    assert "hunter2" not in cluster.factory["state"]


def test_chance_gives_the_same_job_after_a_restart(prepare):
    [cluster] = prepare(RUN + "+Seed = $RANDOM_INTEGER(1, 1000000000)\nqueue 10\n").clusters
    factory = thawed(cluster)
    forwards = [factory.job(proc) for proc in range(10)]
    factory = thawed(cluster)
    assert [factory.job(proc) for proc in reversed(range(10))] == forwards[::-1]
    assert factory.maker.ad["Seed"] == cluster.ad["Seed"]
    assert len({job["Seed"] for job in forwards[1:]}) == 9


def test_early_mistakes_are_found_at_submission_and_late_ones_by_the_factory(prepare):
    text = RUN + "n = $(Process) == {} ? -1 : 1\nmax_retries = $(n)\nqueue 1000\n"
    with pytest.raises(ConfigError, match=r"in job 1\.3"):
        prepare(text.format(3))
    factory = thawed(prepare(text.format(900)).clusters[0])
    with pytest.raises(ConfigError, match=r"job\.sub, line 4: .*in job 1\.900"):
        factory.job(900)
    assert factory.job(901) == {}


def test_a_damaged_factory_is_refused(prepare):
    frozen = prepare(RUN + "queue a in x y\n").clusters[0].factory
    state = json.loads(frozen["state"])
    damaged = [{}, frozen | {"form": 2}, frozen | {"state": "["}]
    damaged += [frozen | {"state": json.dumps(state | {key: [1]})} for key in state.keys() - {"seed"}]
    for data in damaged:
        with pytest.raises(ConfigError, match="damaged"):
            Factory.thaw(data)
