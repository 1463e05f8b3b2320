"""Each cause for which the matchmaker leaves a job waiting, on a real pool."""

import re

import pytest
from support.asking import AskedPool, Scenes

from kuntur.client.why.waiting import CAUSES
from kuntur.model.waits import Cause

CONFIG = """
    NUM_CPUS = 2
    MEMORY = 48 * 1024
    START = TARGET.Welcome =!= false
    RANK = TARGET.IsUrgent ?: 0
    MAXJOBRETIREMENTTIME = 6000
    NEGOTIATOR_CONSIDER_EARLY_PREEMPTION = true
    NEGOTIATOR_JOB_CONSTRAINT = Ignored isnt true
    NEGOTIATOR_DRAIN_AFTER = 0
    GROUP_NAMES = small
    GROUP_QUOTA_small = 1
    GROUP_ACCEPT_SURPLUS = false
    LICENCE_LIMIT = 1
"""
scenes = Scenes()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with AskedPool(tmp_path_factory.mktemp("waits"), CONFIG) as pool:
        yield pool


@pytest.fixture
def pool(shared):
    yield shared
    shared.clear()


def running(pool, *lines, count=1):
    cluster = pool.job(*lines, queue=f"queue {count}")
    for proc in range(count):
        pool.said(f"{cluster}.{proc}", "executing")
    return cluster


@scenes.of(Cause.NO_SLOTS)
def no_slots(pool):
    pool.run("condor_off", "-fast", "-startd")
    try:
        pool.becomes("", "condor_status", "-af", "Name")
        assert "cannot start: the pool has no slots." in pool.said(pool.job(), "no_slots")
    finally:
        pool.run("condor_on", "-startd")
        pool.said(pool.job(), "executing")


@scenes.of(Cause.NO_NEGOTIATOR)
def no_negotiator(pool):
    assert "NEGOTIATOR_JOB_CONSTRAINT" in pool.said(pool.job("+Ignored = true"), "no_negotiator")
    pool.follow_advice()


@scenes.of(Cause.TOO_LARGE)
def too_large(pool):
    job = pool.job("request_memory = 64GB")
    assert pool.said(job, "too_large").splitlines() == [
        f"Job {job}.0 cannot start: it asks for 64 GB of memory, and the largest slot has 48 GB.",
        f"  If that is enough:  condor_qedit {job}.0 RequestMemory 49152",
    ]
    pool.follow_advice()
    pool.said(job, "executing")
    assert "A request_memory with no unit is in MB." in pool.said(
        pool.job("request_memory = 2000000000"), "too_large"
    )
    assert "it asks for 1 GPU, and no slot has any." in pool.said(pool.job("request_gpus = 1"), "too_large")


@scenes.of(Cause.REQUIREMENTS)
def requirements(pool):
    job = pool.job('requirements = OpSys == "WINDOWS" && (Memory < 0 || OpSysMajorVersion > 1)')
    said = pool.said(job, "requirements")
    assert 'no slot meets its requirement OpSys == "WINDOWS".\n  The slots\' OpSys is "LINUX".' in said
    pool.follow_advice()
    pool.said(job, "executing")
    said = pool.said(pool.job("requirements = OpSysMajorVersion > 1"), "requirements")
    assert "No slot has the attribute OpSysMajorVersion: perhaps you meant OpSysMajorVer." in said


@scenes.of(Cause.RULED_OUT)
def ruled_out(pool):
    said = pool.said(pool.job("+Welcome = false"), "ruled_out")
    assert "the one slot that it could use will not take it." in said
    assert re.search(r"The owner of slot1@\S+ requires TARGET.Welcome .*\n  The job's Welcome is false", said)
    pool.follow_advice()


@scenes.of(Cause.TURNED_DOWN)
def turned_down(pool):
    said = pool.said(pool.job("requirements = Memory > 4000"), "turned_down")
    assert "matches, but then turns it down" in said
    assert "Use request_cpus, request_memory and request_disk" in said


@scenes.of(Cause.TOO_COSTLY)
def too_costly(pool):
    doubling = [f"+A{level} = A{level + 1} + A{level + 1}" for level in range(30)]
    job = pool.job(*doubling, "+A30 = TARGET.Cpus", "requirements = A0 > 0")
    assert "simplify its Requirements and Rank" in pool.said(job, "too_costly")
    pool.follow_advice()


@scenes.of(Cause.CEILING)
def ceiling(pool):
    running(pool, "accounting_group_user = cy")
    name = f"cy@{pool.config.text('UID_DOMAIN')}"
    pool.run("condor_userprio", "-setceiling", name, 1)
    job = pool.job("accounting_group_user = cy")
    assert f"the ceiling of {name} is 1, and 1 of that is in use." in pool.said(job, "ceiling")
    pool.follow_advice()
    pool.said(job, "executing")


@scenes.of(Cause.QUOTA)
def quota(pool):
    said = pool.said(pool.job("accounting_group = small", "request_cpus = 2"), "quota")
    assert "cannot start: it alone counts as 2, and the quota of its group small is 1." in said
    pool.clear()
    running(pool, "accounting_group = small")
    said = pool.said(pool.job("accounting_group = small"), "quota")
    assert "is waiting: the quota of its group small is 1, and 1 of that is in use." in said
    pool.follow_advice()


@scenes.of(Cause.CONCURRENCY_LIMIT)
def concurrency_limit(pool):
    running(pool, "concurrency_limits = licence")
    said = pool.said(pool.job("concurrency_limits = licence"), "concurrency_limit")
    assert "the concurrency limit licence is 1, and 1 of that is in use." in said
    pool.follow_advice()


@scenes.of(Cause.BUSY)
def busy(pool):
    pool.said(pool.job("request_memory = 1TB", queue="queue 5"), "too_large")  # in nobody's way
    pool.becomes("5", "sh", "-c", "condor_q -af PhaseReason | grep -c largest")
    job = pool.job("arguments = $(seconds)", queue="queue seconds in 2, " + "600, " * 214 + "600")
    for proc in (1, 2):
        pool.said(f"{job}.{proc}", "executing")
    said = pool.said(f"{job}.215", "busy")
    assert "is waiting: the one slot that suits it is busy." in said
    assert re.search(r"212 of your jobs are ahead of it, so it should start in about \d+ minutes\.", said)
    pool.follow_advice()
    assert "It is the next of your jobs" in pool.said(f"{job}.215", "busy")


@scenes.of(Cause.OTHERS_OWED)
def others_owed(pool):
    running(pool, "accounting_group_user = ann", count=2)
    pool.said(pool.job("accounting_group_user = bob"), "busy")
    said = pool.said(pool.job("accounting_group_user = ann"), "others_owed")
    assert re.search(r"By fair share, bob@\S+ is owed the next slot first\.", said)
    pool.follow_advice()


@scenes.of(Cause.DRAINING_FOR_IT, Cause.DRAINING_FOR_ANOTHER)
def draining(pool):
    running(pool, "accounting_group_user = ann", "allowed_execute_duration = 3600")
    large = pool.job("accounting_group_user = bob", "request_cpus = 2")
    pool.said(large, "busy")
    pool.job("accounting_group_user = ann", "arguments = 0")  # overtakes it
    said = pool.said(large, "draining_for_it")
    assert "takes no new jobs until it has room for this one.\n  Its jobs should have ended within" in said
    said = pool.said(pool.job("accounting_group_user = ann"), "draining_for_another")
    assert "is draining for a larger job of bob" in said
    assert "allowed_execute_duration" in said


@scenes.of(Cause.PREEMPTING)
def preempting(pool):
    running(pool, "accounting_group_user = ann", count=2)
    said = pool.said(pool.job("accounting_group_user = bob", "+IsUrgent = 1"), "preempting")
    assert "the job that it displaces has not left yet" in said


@scenes.of(Cause.TOO_FEW_SLOTS)
def too_few_slots(pool):
    said = pool.said(pool.job("universe = parallel", "machine_count = 5"), "too_few_slots")
    assert "cannot start: it has 5 nodes, and the slots that it may use could hold 2 of them" in said


@scenes.of(Cause.GATHERING, Cause.TOO_FEW_FREE)
def parallel(pool):
    running(pool, "accounting_group_user = ann")
    nodes = "universe = parallel", "machine_count = 2"
    said = pool.said(pool.job(*nodes, "accounting_group_user = bob"), "gathering")
    assert "slots are being kept for its 2 nodes as their jobs end." in said
    said = pool.said(pool.job(*nodes, "accounting_group_user = ann"), "too_few_free")
    assert "starts only when there is a slot for every node" in said


def test_every_cause_has_an_explanation_and_a_scene():
    assert set(Cause) == set(CAUSES) == set(scenes)


@pytest.mark.parametrize("scene", dict.fromkeys(scenes.values()), ids=lambda scene: scene.__name__)
def test_cause(pool, scene):
    scene(pool)
