import pytest
from support.site import Site

from kuntur.cm.settings import read_settings
from kuntur.config import ConfigError
from kuntur.sim.pool import bare_config

TREE = """
GROUP_NAMES = a, A.x, a.y, b
GROUP_QUOTA_a = 8
GROUP_QUOTA_a.x = 2
GROUP_QUOTA_a.y = 4
GROUP_QUOTA_DYNAMIC_b = 0.5
"""
SURPLUS = "GROUP_ACCEPT_SURPLUS = true"
STRICT = "GROUP_NAMES = a b\nGROUP_QUOTA_a = 1000000\nGROUP_QUOTA_b = 1000\n"
EVEN = "GROUP_NAMES = a b\nGROUP_QUOTA_a = 16\nGROUP_QUOTA_b = 16\n"


@pytest.mark.parametrize(
    ("config", "shares"),
    [
        (TREE, {"a.x.u": 2, "a.y.u": 4, "a.u": 2, "b.u": 4, "u": 4}),
        (TREE, {"a.x.u": 2, "b.u": 4}),
        (TREE, {"a.u": 8, "u": 8}),
        (TREE, {"a.x.unknown.u": 2, "other.u": 14}),
        (TREE + "GROUP_ACCEPT_SURPLUS_a.x = true", {"a.x.u": 8, "b.u": 4}),
        (TREE + SURPLUS, {"a.x.u": 16}),
        (TREE + SURPLUS, {"a.x.u": 4, "a.y.u": 7, "b.u": 5}),
        (TREE + SURPLUS, {"a.x.u": 2, "a.y.u": 4, "a.u": 2, "b.u": 4, "u": 4}),
        (TREE + "GROUP_AUTOREGROUP_b = true", {"a.x.u": 2, "b.u": 14}),
        (TREE, {"b.u": 2, "b.v": 2}),
        (STRICT, {"a.u": 16, "b.u": 0}),
        (EVEN, {"a.u": 8, "b.u": 8}),
        (EVEN + 'GROUP_SORT_EXPR = AccountingGroup == "b" ? 1 : 2', {"a.u": 0, "b.u": 16}),
        (EVEN + "NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION = false", {"a.u": 8}),
        (TREE + "NEGOTIATOR_SLOT_POOLSIZE_CONSTRAINT = false", {"b.u": 0}),
    ],
)
def test_sixteen_cores_are_divided_among_those_who_want_them_all(config, shares):
    site = Site(config)
    for user in shares:
        site.submit(user, 16)
    site.add_machine(16)
    site.wait(1)
    assert {user: site.running[user] for user in shares} == shares


def test_borrowed_quota_comes_back_as_jobs_end():
    site = Site(TREE + SURPLUS, 16)
    site.submit("a.x.u", 99, seconds=10)
    site.submit("b.u", 4)
    site.wait(10)
    assert site.running == {"a.x.u": 12, "b.u": 4}


def test_a_dynamic_quota_follows_the_pool_and_its_wait_is_explained():
    site = Site(TREE, 10)
    cluster = site.submit("b.u", 9)
    assert site.running == {"b.u": 1}
    assert "past its quota of 1" in site.told(cluster)
    assert (site.why("b.u")["cause"], site.why("b.u")["facts"]["group"]) == ("quota", "b")
    site.add_machine(4)
    site.wait(1)
    assert site.running == {"b.u": 3}
    assert [site.account("a")[name] for name in ("SubtreeQuota", "EffectiveQuota")] == [8, 2]


def problems(text):
    return read_settings(bare_config("COLLECTOR", "hub", text)).negotiators[0].problems


@pytest.mark.parametrize(
    ("more", "problem"),
    [
        ("GROUP_QUOTA_a.y = 7", "line 7: GROUP_QUOTA_a.y brings the quotas within a to 9 (A.x 2 + a.y 7)"),
        ("GROUP_NAMES = $(GROUP_NAMES) c\nGROUP_QUOTA_DYNAMIC_c = 0.6", "the fractions of the pool to 1.1"),
        ("GROUP_NAMES = $(GROUP_NAMES) c.z", "lists c.z but not c"),
        ("GROUP_NAMES = $(GROUP_NAMES) c", "lists c, which has no quota"),
        ("GROUP_QUOTA_typo = 1", "GROUP_NAMES does not list that group"),
        ("GROUP_QUOTA_DYNAMIC_a = 0.1", "also has a static quota"),
    ],
)
def test_a_tree_that_does_not_add_up_is_reported(more, problem):
    assert problems(TREE) == ()
    (reported,) = problems(TREE + more)
    assert problem in reported


@pytest.mark.parametrize(
    "line",
    [
        "GROUP_QUOTA_a = -1",
        "GROUP_QUOTA_a = lots",
        "GROUP_NAMES = a..b",
        "GROUP_PRIO_FACTOR_a = 0",
        "PRIORITY_HALFLIFE = 0",
        "CONCURRENCY_LIMIT_DEFAULT = many",
        "NEGOTIATOR_DRAIN_FRACTION = 5",
        "PREEMPTION_REQUIREMENTS = (",
    ],
)
def test_a_value_that_makes_no_sense_is_refused_with_its_line(line):
    with pytest.raises(ConfigError, match=f"line 7: {line.split()[0]} "):
        problems(TREE + line)
