import pytest
from support.site import Site

from kuntur.model.errors import Refused


def test_whoever_filled_the_pool_loses_each_slot_that_comes_free_until_shares_are_even():
    site = Site("", 4)
    site.submit("hog", 50, seconds=10)
    site.submit("late", 50, seconds=1000)
    assert site.running == {"hog": 4}
    assert site.why("late")["cause"] == "busy"
    assert site.why("hog")["cause"] == "others_owed" and site.why("hog")["facts"]["first"] == "late@sim"
    site.wait(10)
    assert site.running == {"hog": 2, "late": 2}
    assert not site.evicted


def test_a_lone_submitter_keeps_its_claims_and_so_does_one_whose_rival_could_not_use_them():
    site = Site("", 2)
    site.submit("ann", 20, seconds=1)
    site.submit("bob", 1, "requirements = HasDish")
    site.wait(15)
    assert len(site.started("ann")) == 20
    assert len(site.claims) == 2


def test_a_worklife_that_the_site_chose_shields_a_claim():
    site = Site("", "NUM_CPUS = 1\nCLAIM_WORKLIFE = 25")
    site.submit("hog", 9, seconds=10)
    site.submit("late", 1, seconds=10)
    site.wait(45)
    assert [label for label, *_ in site.starts][:4] == ["hog", "hog", "hog", "late"]


@pytest.mark.parametrize(
    ("edit", "shares"),
    [
        (("factor", "ann", 3000), {"ann": 3, "bob": 9}),
        (("priority", "ann", 1.0), {"ann": 4, "bob": 8}),
        (("floor", "ann", 10), {"ann": 10, "bob": 2}),
        (("ceiling", "ann", 1), {"ann": 1, "bob": 11}),
    ],
)
def test_what_is_set_for_an_account_decides_its_share(edit, shares):
    site = Site()
    site.edit(*edit)
    site.submit("ann", 20)
    site.submit("bob", 20)
    site.add_machine(12)
    site.wait(1)
    assert site.running == shares


def test_usage_is_weighted_and_decays_by_its_half_life():
    site = Site("PRIORITY_HALFLIFE = 100", "NUM_CPUS = 4\nSLOT_WEIGHT = 2.5 * Cpus")
    site.submit("ann", 1, "request_cpus = 4", seconds=1000)
    site.wait(99.5)
    assert site.account("ann")["Priority"] == pytest.approx(1000 * (0.5 + 10) / 2, rel=0.01)
    assert (site.account("ann")["ResourcesUsed"], site.account("ann")["WeightedResourcesUsed"]) == (1, 10)
    site.wait(1100)
    assert site.account("ann")["Priority"] == pytest.approx(1000 * 10 / 4, rel=0.01)
    assert site.account("ann")["WeightedAccumulatedUsage"] == pytest.approx(10_000, rel=0.01)
    assert site.account("ann")["AccumulatedUsage"] == pytest.approx(1000, rel=0.01)


def test_default_factors_follow_the_group_and_the_domain():
    site = Site("GROUP_NAMES = lab\nGROUP_QUOTA_lab = 1\nGROUP_PRIO_FACTOR_lab = 7\nDEFAULT_PRIO_FACTOR = 5")
    users = ("lab.ann", "ann", "nice-user.ann")
    for user in users:
        site.submit(user, 1)
    assert [site.account(user)["PriorityFactor"] for user in users] == [7, 5, 1e10]
    site.reconfigure("ACCOUNTANT_LOCAL_DOMAIN = elsewhere")
    assert site.account("ann")["PriorityFactor"] == 1e7


def test_a_ceiling_that_is_lowered_holds_from_the_next_job_and_says_so():
    site = Site("", 4)
    cluster = site.submit("ann", 20, seconds=10)
    site.edit("ceiling", "ann", 1)
    site.wait(16)
    assert site.running == {"ann": 1}
    assert site.told(cluster).endswith("past its ceiling of 1")
    assert site.why("ann")["facts"] == {
        "submitter": "ann@sim",
        "most": 1,
        "in_use": 1,
        "reserved": 0,
        "needed": 1,
    }


def test_a_lease_ends_by_itself_even_across_a_restart():
    site = Site("", 4)
    site.edit("ceiling", "ann", 3)
    site.edit("ceiling", "ann", 1, duration_s=100)
    with pytest.raises(Refused, match="already has a lease"):
        site.edit("ceiling", "ann", 2, duration_s=5)
    site.submit("ann", 9)
    site.restart(site.manager)
    site.wait(90)
    assert site.running == {"ann": 1}
    site.wait(20)
    assert site.running == {"ann": 3}


def test_a_clock_that_is_set_back_at_most_doubles_a_lease():
    site = Site("", 4)
    site.edit("ceiling", "ann", 1, duration_s=20)
    site.submit("ann", 9)
    site.manager.host.wall_error_s -= 3000
    site.wait(41)
    assert site.running == {"ann": 4}


def test_priority_decays_while_the_central_manager_is_down():
    site = Site("PRIORITY_HALFLIFE = 100")
    site.edit("priority", "ann", 40)
    site.restart(site.manager, after_s=200)
    site.wait(0.1)
    assert site.account("ann")["Priority"] == pytest.approx(10_000, rel=0.01)


def test_a_claim_for_a_large_job_is_not_spent_on_an_earlier_small_one():
    site = Site()
    site.submit("ann", 1, "request_memory = 100", "requirements = Cpus == 4 && DynamicSlot", label="small")
    site.submit("ann", 1, "request_cpus = 4", label="large")
    site.add_machine(4)
    site.wait(1)
    assert site.running == {"large": 1}
