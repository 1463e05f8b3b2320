"""Whatever a user puts in whichever attribute of a job, no role crashes, and none keeps others waiting."""

import contextlib
import functools
from collections import Counter

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec.structs import replace
from support.desk import Desk

from kuntur.classad import Ad, from_wire, parse, parse_stored, to_wire, unparse
from kuntur.classad.functions import users
from kuntur.classad.functions.table import FUNCTIONS, Function
from kuntur.classad.limits import STEPS_MAX
from kuntur.config import ConfigError
from kuntur.model.errors import Refused
from kuntur.sim.network import Network
from kuntur.sim.observer import Observer
from kuntur.sim.pool import Pool, submission_of
from kuntur.sim.world import World

SLOTS = 8
END_S = 4.5
TURN_STEPS_MAX = 2 * STEPS_MAX
DESCRIPTION = f"""
    executable = /bin/work
    arguments = 1 0
    log = log
    should_transfer_files = NO
    +Shape = $(Process)
    queue {SLOTS + 2}
"""
ODD = [
    'real("NaN")',
    'real("INF")',
    "1e300",
    str(2**63 - 1),
    "-1",
    "true",
    "error",
    '"\\377"',
    "{1}",
    "[a = 1]",
]


def usual_ad():
    return {name.lower(): value for name, value in submission_of(DESCRIPTION).ad.items()}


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
        world.run_until(END_S)


@functools.cache
def names_that_roles_read():
    names, lookup = set(), Ad.lookup
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Ad, "lookup", lambda ad, key: names.add(key) or lookup(ad, key))
        run(World(1), usual_ad())
    return sorted(filter(str.isidentifier, names))


@given(
    st.dictionaries(
        st.deferred(lambda: st.sampled_from(names_that_roles_read())), st.sampled_from(ODD), max_size=4
    )
)
@example({"jobleaseduration": "true"})
@example({"accountinggroup": '"\\377"'})
@example({"concurrencylimits": '"\\377"'})
def test_no_value_crashes_a_role(values):
    # The simulator's program takes its orders from its arguments.
    odd = {
        name: to_wire(parse_stored(text))
        for name, text in values.items()
        if name not in ("args", "arguments")
    }
    world = World(1)
    run(world, usual_ad() | odd)
    assert world.time == END_S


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
        ad = usual_ad()
        usual = unparse(from_wire(ad[name])) if name in ad else "undefined"
        ad[name] = to_wire(parse(f"burn({STEPS_MAX - 5000} + Shape, {usual})"))
        world, spent = World(1), Counter()
        run(world, ad)
        longest[name] = max(spent.values(), default=0)
    assert longest["requirements"] and longest["jobleaseduration"]
    unbounded = [name for name, steps in longest.items() if steps > TURN_STEPS_MAX]
    assert not unbounded, "Read them with job.text() and its like, or within a Tab of BRIEF_STEPS_MAX"


def late_jobs_whose_macros_double(times):
    macros = "".join(f"m{n + 1} = $SUBSTR(m{n},0,0)$(m{n})\n" for n in range(times))
    return f"m0 = $(Process)\n{macros}executable = /bin/work\narguments = $(m{times})\nmax_idle = 9\nqueue 9"


def test_late_jobs_with_costly_macros_are_made_few_at_a_time_or_refused(tmp_path, monkeypatch):
    with pytest.raises(ConfigError, match=r"job\.sub, line \d+: .*too many steps to expand"):
        submission_of(late_jobs_whose_macros_double(16))
    desk = Desk(tmp_path)
    monkeypatch.setattr(desk, "settle", lambda: None)
    cluster = desk.submit(factory=submission_of(late_jobs_whose_macros_double(12)).factory)
    desk.core.take_batch()
    assert 0 < len(desk.core.queue.clusters[cluster].jobs) <= 4
