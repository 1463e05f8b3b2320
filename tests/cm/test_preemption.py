import pytest
from support.site import Site

BY_PRIORITY = "PREEMPTION_REQUIREMENTS = RemoteUserPrio > 1.2 * SubmitterUserPrio\n"
OWNED = 'NUM_CPUS = 4\nRANK = TARGET.Label =?= "owner"\n'
BRIEF_VACATE = "MachineMaxVacateTime = 10\nPOLLING_INTERVAL = 5"


def hogged(manager, machine=4, count=4, *lines):
    site = Site(manager, machine)
    site.edit("factor", "hog", 3000)
    site.submit("hog", count, *lines)
    return site


def test_priority_preempts_only_up_to_the_share_and_the_youngest_job_first():
    site = hogged(BY_PRIORITY, 4, 1)
    site.wait(100)
    site.submit("hog", 3, label="young")
    site.submit("urgent", 9)
    site.wait(100)
    assert site.running == {"hog": 1, "urgent": 3} and site.evicted == ["young"] * 3


@pytest.mark.parametrize(
    "manager",
    ["", BY_PRIORITY + "NEGOTIATOR_CONSIDER_PREEMPTION = false", "PREEMPTION_REQUIREMENTS = TARGET.MayPush"],
)
def test_nothing_is_preempted_unless_the_site_says_so(manager):
    site = hogged(manager)
    site.submit("urgent", 1)
    site.wait(100)
    assert not site.evicted


def test_a_free_slot_comes_before_an_eviction():
    site = hogged(BY_PRIORITY, 4, 3)
    site.submit("urgent", 1)
    site.wait(10)
    assert site.running == {"hog": 3, "urgent": 1} and not site.evicted


def test_a_machines_rank_beats_any_priority_and_is_not_undone_by_one():
    site = Site(BY_PRIORITY, OWNED)
    site.edit("factor", "owner", 1e6)
    site.submit("guest", 4)
    site.submit("owner", 3)
    site.wait(100)
    assert site.running == {"guest": 1, "owner": 3} and len(site.evicted) == 3


@pytest.mark.parametrize(("manager", "evicted"), [("", 0), ("ALLOW_PSLOT_PREEMPTION = true", 2)])
def test_several_jobs_make_way_for_one_only_where_that_is_allowed(manager, evicted):
    site = Site(manager, OWNED)
    site.submit("guest", 3)
    site.submit("owner", 1, "request_cpus = 3")
    site.wait(10)
    assert (len(site.evicted), site.running["owner"]) == (evicted, bool(evicted))


@pytest.mark.parametrize("manager", ["", "NEGOTIATOR_CONSIDER_EARLY_PREEMPTION = true"])
def test_a_job_has_its_retirement(manager):
    site = Site(manager, OWNED + "NUM_CPUS = 1\nMAXJOBRETIREMENTTIME = 200\n" + BRIEF_VACATE)
    site.submit("guest", 1)
    site.submit("owner", 1)
    site.wait(150)
    assert site.running == {"guest": 1}
    assert site.why("owner")["cause"] == ("preempting" if manager else "busy")
    site.wait(150)
    assert site.running == {"owner": 1}


def test_nobody_is_evicted_for_a_job_that_has_gone():
    machine = OWNED + "NUM_CPUS = 1\nMAXJOBRETIREMENTTIME = 2000\nPOLLING_INTERVAL = 50"
    site = Site("NEGOTIATOR_CONSIDER_EARLY_PREEMPTION = true", machine)
    site.submit("guest", 1)
    site.remove(site.submit("owner", 1))
    site.wait(3000)
    assert not site.evicted


def test_a_group_at_its_quota_preempts_only_within_itself():
    site = Site(BY_PRIORITY + "GROUP_NAMES = lab\nGROUP_QUOTA_lab = 2", 4)
    for user in ("hog", "lab.hog"):
        site.edit("factor", user, 1e6)
        site.submit(user, 2)
    site.submit("lab.urgent", 4)
    site.wait(10)
    assert site.running == {"hog": 2, "lab.urgent": 2}
