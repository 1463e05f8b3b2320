from support.site import Site

SOLVER = "concurrency_limits = solver"
EXPRESS = """
NEGOTIATOR_SLOT_CONSTRAINT = Machine != "wn2"
EXPRESS = $(NEGOTIATOR)
DAEMON_LIST = $(DAEMON_LIST) EXPRESS
EXPRESS.NEGOTIATOR_SLOT_CONSTRAINT = Machine == "wn2"
EXPRESS.NEGOTIATOR_JOB_CONSTRAINT = MaxWallTime <= 600
"""


def test_a_claim_is_not_reused_for_a_job_with_other_limits():
    site = Site("SOLVER_LIMIT = 1", 4)
    site.submit("ann", 3, seconds=2, label="plain")
    site.submit("ann", 4, SOLVER, label="solver")
    site.wait(5)
    assert site.running == {"solver": 1}
    assert site.why("ann")["facts"] == {"limit": "solver", "most": 1, "in_use": 1, "reserved": 0, "needed": 1}


def test_a_licence_goes_to_whoever_is_owed_it_though_cores_are_free():
    site = Site("SOLVER_LIMIT = 2", 8)
    site.submit("hog", 20, SOLVER, seconds=10)
    site.submit("late", 20, SOLVER)
    site.wait(10)
    assert site.running == {"hog": 1, "late": 1}


def test_limits_can_differ_by_machine():
    site = Site("CONCURRENCY_LIMIT_DEFAULT_NET = 2\nNET.WN2_LIMIT = 1", 4, 4)
    site.submit("ann", 8, 'concurrency_limits_expr = strcat("net.", TARGET.Machine)')
    assert sorted(slot.partition("@")[2] for *_, slot in site.starts) == ["wn1", "wn1", "wn2"]


def test_a_limit_holds_while_its_users_are_out_of_sight():
    site = Site("SOLVER_LIMIT = 1\nCLASSAD_LIFETIME = 300", 1)
    site.submit("ann", 2, SOLVER)
    site.add_machine(1)
    site.edit("factor", "ann", 2)
    site.machines[0].host.frozen_until = site.world.time + 3
    site.restart(site.manager)
    site.wait(20)
    site.machines[0].kill()
    site.wait(290)
    assert len(site.starts) == 1
    site.wait(20)
    assert len(site.starts) == 2


def test_a_long_job_does_not_inherit_an_express_slot():
    site = Site(EXPRESS, 1, 1)
    long = site.submit("ann", 2, "+MaxWallTime = 601", label="long")
    site.submit("ann", 3, "+MaxWallTime = 600", seconds=2, label="brief")
    site.wait(20)
    assert [(label, slot[-3:]) for label, _, slot in site.starts] == [("long", "wn1")] + [
        ("brief", "wn2")
    ] * 3
    assert site.told(long) == "every slot that suits it is busy"
    ads = [ad for ad in site.manager.core.ads(site.manager.host.now()) if ad["MyType"] == "Accounting"]
    used = {ad["NegotiatorName"]: round(ad["AccumulatedUsage"]) for ad in ads if ad["Name"] == "ann@sim"}
    assert used == {"hub": 21, "express@hub": 6}


def test_a_job_that_no_negotiator_takes_is_told_so():
    site = Site(
        'NEGOTIATOR_JOB_CONSTRAINT = Label != "odd"\nNEGOTIATOR_SUBMITTER_CONSTRAINT = Name != "bob@sim"', 4
    )
    site.submit("ann", 1, label="odd")
    site.submit("bob", 1)
    site.submit("cy", 1)
    assert site.running == {"cy": 1}
    assert site.why("ann")["cause"] == site.why("bob")["cause"] == "no_negotiator"
