"""Whichever attribute of a job is made costly, no role spends long on it before others get a turn."""

import contextlib
from collections import Counter

import pytest
from msgspec.structs import replace

from kuntur.classad import Ad, from_wire, parse, to_wire, unparse
from kuntur.classad.functions import users
from kuntur.classad.functions.table import FUNCTIONS, Function
from kuntur.classad.limits import STEPS_MAX
from kuntur.model.errors import Refused
from kuntur.sim.network import Network
from kuntur.sim.observer import Observer
from kuntur.sim.pool import Pool, submission_of
from kuntur.sim.world import World

SLOTS = 8
TURN_STEPS_MAX = 2 * STEPS_MAX
DESCRIPTION = f"""
    executable = /bin/work
    arguments = 1 0
    log = log
    should_transfer_files = NO
    +Shape = $(Process)
    queue {SLOTS + 2}
"""


def run(world, ad):
    pool = Pool(Network(world, 0.001), Observer())
    pool.add_manager("hub")
    access_point = pool.add_access_point("ap")
    pool.add_machine("ep", f"NUM_CPUS = {SLOTS}\nMEMORY = 9000\nPOLLING_INTERVAL = 1")

    async def submit():
        cluster = await access_point.reserve("ana")
        with contextlib.suppress(Refused):
            await access_point.submit(
                replace(submission_of(DESCRIPTION), ad=ad, id="1", cluster=cluster), "ana"
            )

    with contextlib.closing(pool):
        world.run_until(1)
        access_point.begin(submit())
        world.run_until(10)


def names_that_roles_read():
    names, lookup = set(), Ad.lookup
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Ad, "lookup", lambda ad, key: names.add(key) or lookup(ad, key))
        run(World(1), submission_of(DESCRIPTION).ad)
    return sorted(filter(str.isidentifier, names))


def test_no_attribute_makes_a_turn_long(monkeypatch):
    def burn(context, steps, value):
        """A costly expression that takes no time. Stopping just short of a limit is the worst case."""
        spent[world.steps] += min(steps, max(context.steps, 0))
        context.spend(steps)
        return value

    monkeypatch.setattr(users, "burn", burn, raising=False)
    monkeypatch.setitem(FUNCTIONS, "burn", Function("burn", "@i.", "users.burn"))
    longest = {}
    for name in names_that_roles_read():
        ad = {key.lower(): value for key, value in submission_of(DESCRIPTION).ad.items()}
        usual = unparse(from_wire(ad[name])) if name in ad else "undefined"
        ad[name] = to_wire(parse(f"burn({STEPS_MAX - 5000} + Shape, {usual})"))
        world, spent = World(1), Counter()
        run(world, ad)
        longest[name] = max(spent.values(), default=0)
    assert longest["requirements"] and longest["jobleaseduration"]
    assert [name for name, steps in longest.items() if steps > TURN_STEPS_MAX] == []
