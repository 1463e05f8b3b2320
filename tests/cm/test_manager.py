from collections import Counter
from random import Random

import pytest
from support.desk import wire

from kuntur.classad import parse
from kuntur.cm.core.manager import CentralManagerCore
from kuntur.cm.core.settings import NegotiatorSettings, Settings
from kuntur.model.clock import Now
from kuntur.protocol import matching

AP, EP = 1, 2
STATIC = {"State": '"Unclaimed"', "Requirements": "true", "MachineResources": '"Cpus"', "Cpus": 1}


def partitionable(cpus, free=None):
    shape = {"PartitionableSlot": "true", "ConsumptionCpus": "TARGET.RequestCpus", "TotalSlotCpus": cpus}
    return shape | {"Cpus": cpus if free is None else free}


class Manager:
    def __init__(self, **settings):
        self.now = Now(1_800_000_000.0, 100.0)
        self.core = CentralManagerCore(Settings("cm", (NegotiatorSettings(**settings),)), self.now, Random(0))
        self.sent = []
        self.core.on_access_point(AP, "ap")
        self.core.on_demand(AP, matching.Advertise([{"MyType": "Scheduler", "MyAddress": "there"}]), self.now)

    def wait(self, seconds=0.0):
        end = self.now.steady + seconds
        while True:
            self.sent += [message for _, message in self.core.step(self.now)]
            due = self.core.next_step_at()
            if due is None or due > end:
                return
            step = max(0, due - self.now.steady)
            self.now = Now(self.now.wall + step, self.now.steady + step)

    def slots(self, granted=(), refused=(), **slots):
        changed = {name: wire(STATIC | {"Name": f'"{name}"'} | own) for name, own in slots.items()}
        self.core.on_slots(
            EP, matching.Slots(changed, granted=list(granted), refused=list(refused)), self.now
        )
        self.wait()

    def want(self, shape, count, submitter="ann@lab", priority=0, **job):
        ad = wire({"Requirements": "true", "RequestCpus": 1} | job)
        demand = matching.Demand([matching.Shape(shape, submitter, priority, ad)], {shape: count})
        self.core.on_demand(AP, demand, self.now)
        self.wait()

    @property
    def matches(self):
        return [message for message in self.sent if isinstance(message, matching.Match)]


@pytest.fixture
def manager():
    return Manager()


def test_a_partitionable_slot_is_promised_only_as_far_as_it_goes(manager):
    manager.slots(p=partitionable(5))
    manager.want(1, 10, RequestCpus=2)
    assert len(manager.matches) == 2
    manager.slots(granted=[manager.matches[0].id], p=partitionable(5, free=3))
    assert len(manager.matches) == 2


@pytest.mark.parametrize(
    ("common", "first", "second", "job"),
    [
        ({}, {}, {"ConsumptionCpus": "4"}, {}),
        ({"ConsumptionCpus": "quantize(RequestCpus, {MY.Step ?: 1})"}, {}, {"Step": 4}, {}),
        ({}, {"Step": 1}, {"Step": 4}, {"RequestCpus": "TARGET.Step"}),
        ({"ConsumptionDesks": "1", "Desks": 2}, {}, {"MachineResources": '"Cpus Desks"'}, {}),
    ],
)
def test_each_slot_rounds_a_request_in_its_own_way(manager, common, first, second, job):
    manager.slots(a=partitionable(8) | common | first, b=partitionable(8) | common | second)
    manager.want(1, 99, **job)
    assert Counter(match.slot for match in manager.matches) == {"a": 8, "b": 2}


def test_a_rounding_that_reads_the_time_is_not_kept(manager):
    slot = partitionable(8) | {"ConsumptionCpus": f"time() < {manager.now.wall + 1} ? 1 : 4"}
    manager.slots(a=slot)
    manager.want(1, 99)
    manager.now = Now(manager.now.wall + 10, manager.now.steady + 10)
    manager.slots(b=slot)
    assert Counter(match.slot for match in manager.matches) == {"a": 8, "b": 2}


def test_no_more_matches_are_made_than_jobs_wait(manager):
    manager.want(1, 2)
    manager.slots(p=partitionable(8))
    manager.slots(granted=[match.id for match in manager.matches], p=partitionable(8, free=6))
    assert len(manager.matches) == 2


def test_slots_are_ordered_by_the_three_ranks_in_turn():
    manager = Manager(pre_job_rank=parse("MY.Cheap"), post_job_rank=parse("MY.Cool"))
    scores = {"d": (0, 9, 9), "c": (1, 1, 0), "b": (1, 1, 1), "a": (1, 2, 0)}
    manager.slots(
        **{name: dict(zip(("Cheap", "Speed", "Cool"), s, strict=True)) for name, s in scores.items()}
    )
    manager.want(1, 4, Rank="Speed")
    assert [match.slot for match in manager.matches] == ["a", "b", "c", "d"]


def test_free_cores_go_to_whoever_has_fewest_and_then_by_priority(manager):
    manager.want(1, 10)
    manager.want(2, 10, submitter="bob@lab", Kind=1)
    manager.want(3, 10, submitter="bob@lab", priority=1, Kind=2)
    manager.slots(p=partitionable(6), busy={"State": '"Claimed"', "RemoteUser": '"ann@lab"', "Cpus": 2})
    assert Counter((match.submitter, match.job.get("Kind")) for match in manager.matches) == {
        ("ann@lab", None): 2,
        ("bob@lab", 2): 4,
    }


def test_a_slot_that_refuses_is_left_alone_for_a_while(manager):
    manager.slots(a={})
    manager.want(1, 1)
    manager.slots(refused=[manager.matches[0].id])
    manager.wait(1)
    assert len(manager.matches) == 1
    manager.wait(10)
    assert len(manager.matches) == 2


def test_a_match_that_reads_the_time_is_tried_again(manager):
    manager.slots(a={"Requirements": f"time() > {manager.now.wall + 30}"})
    manager.want(1, 1)
    manager.wait(29)
    assert not manager.matches
    manager.wait(5)
    assert len(manager.matches) == 1


def test_access_points_learn_what_slots_ask_about_jobs(manager):
    manager.slots(
        a={"Requirements": "Start", "Start": "TARGET.Project == Wanted && Cpus > Size", "Wanted": 1}
    )
    told = {
        name
        for message in manager.sent
        if isinstance(message, matching.Significant)
        for name in message.names
    }
    assert told == {"project", "size"}


@pytest.mark.parametrize(
    ("slot", "job", "reason"),
    [
        (None, {}, "the pool has no slots"),
        (partitionable(4, free=0), {}, "every slot that suits it is busy"),
        (partitionable(4), {"RequestCpus": 5}, "its request_cpus is 5, and the largest slot has 4"),
        ({}, {"Requirements": "Cpus > 0 && HasDish"}, "this part of its Requirements: HasDish"),
        ({"Requirements": "false"}, {}, "their own START or size rules out 1"),
    ],
)
def test_a_waiting_shape_is_told_why(manager, slot, job, reason):
    manager.slots(**({} if slot is None else {"a": slot}))
    manager.want(1, 1, **job)
    manager.wait(1)
    assert reason in manager.sent[-1].reasons[1]


def test_only_a_missing_machine_is_summoned(manager):
    manager.slots(**{"slot1@ep@host": {}})
    for name in ("host", "ep@host"):
        manager.core.on_demand(AP, matching.Missing([name]), manager.now)
    assert manager.core.step(manager.now) == [(EP, matching.Summons("there"))]


def test_a_machine_that_is_back_before_its_old_link_drops_holds_no_limit(manager):
    manager.slots(s={"State": '"Claimed"', "RemoteUser": '"ann@lab"', "ConcurrencyLimits": '"solver"'})
    assert any(manager.core.books.limits.amounts.values())
    manager.core.on_slots(EP + 1, matching.Slots({"s": wire(STATIC | {"Name": '"s"'})}), manager.now)
    manager.core.on_machine_gone(EP, manager.now)
    assert not any(manager.core.books.limits.amounts.values())
