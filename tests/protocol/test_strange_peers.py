"""No message that passes a link's checks crashes a core, however little sense it makes."""

import contextlib
import functools
from random import Random

import msgspec
import pytest
from msgspec import inspect
from support.desk import Desk
from support.ep_rig import AP, Rig, config_of

from kuntur.cm.core.manager import CentralManagerCore
from kuntur.cm.shell import read_settings
from kuntur.ep.core import events
from kuntur.model.clock import Now
from kuntur.protocol import claims, matching

SEEDS, MESSAGES = range(4), 500
NAMES = """Name Machine MyType MyAddress State Activity Requirements Rank Start Cpus Memory Disk
    MachineResources PartitionableSlot DynamicSlot TotalSlotCpus ConsumptionCpus SlotWeight RemoteUser
    PublicClaimId RequestCpus RequestMemory RequestDisk RequestGpus JobUniverse Owner User Environment
    Arguments KillSig DeferralTime JobMaxVacateTime MaxJobRetirementTime ConcurrencyLimits AccountingGroup
    JobPrio""".split()  # noqa: SIM905
TEXTS = ["", "ann@lab", "@", "slot1@host", "local", "Cpus Memory", "Unclaimed", "a\0\n'\"", "x:0,y:nan"]
WHOLE = [0, 1, 1, 2, 3, -1, 2**31, 2**63 - 1, -(2**63), 2**64 - 1]
REAL = [0.0, 0.5, 1.0, 60.0, -1.0, 1e12, 1e300, float("inf"), float("nan")]
EXPRESSIONS = ["undefined", "error", "{1}", "[a = 1]", "TARGET.RequestCpus", "time()", "Requirements", "1 +"]
SLOT = {
    "State": "Unclaimed",
    "Name": "slot1@host",
    "MachineResources": "Cpus",
    "Cpus": 1,
    "MyAddress": "there",
}
PLAUSIBLE = SLOT | {"Requirements": True, "RequestCpus": 1, "RequestMemory": 1, "RequestDisk": 1}


described = functools.cache(inspect.type_info)


class Stranger:
    """Makes up messages. Many are nearly right, and name what the role has named, so that they get far."""

    def __init__(self, seed):
        self.random, self.heard = Random(seed), {}

    def hear(self, *messages):
        for message in messages:
            for name, value in msgspec.structs.asdict(message).items():
                if isinstance(value, int | str | tuple):
                    self.heard.setdefault(type(value), []).append(value)
                    self.heard.setdefault((name, type(value)), []).append(value)

    def message(self, kinds):
        while True:
            with contextlib.suppress(ValueError, msgspec.DecodeError):
                plain = self._any(described(kinds), "")
                made = msgspec.msgpack.decode(msgspec.msgpack.encode(plain), type=kinds)
                made.check()
                return made

    def _any(self, kind, name):
        choice, count = self.random.choice, range(self.random.randrange(3))
        match kind:
            case inspect.UnionType():
                return self._any(choice(kind.types), name)
            case inspect.StructType():
                tag = {kind.tag_field: kind.tag} if kind.tag else {}
                return tag | {field.encode_name: self._any(field.type, field.name) for field in kind.fields}
            case inspect.NamedTupleType():
                return self._like(kind.cls, name, [[self._any(it.type, it.name) for it in kind.fields]])
            case inspect.DictType(value_type=inspect.UnionType()):
                odd = [*WHOLE[:-1], *REAL, *TEXTS, True, *({"expr": text} for text in EXPRESSIONS)]
                return choice([{}, PLAUSIBLE, PLAUSIBLE]) | {choice(NAMES): choice(odd) for _ in count}
            case inspect.DictType():
                return {self._any(kind.key_type, name): self._any(kind.value_type, name) for _ in count}
            case inspect.CollectionType():
                return [self._any(kind.item_type, name) for _ in count]
            case inspect.TupleType():
                return [self._any(each, name) for each in kind.item_types]
            case inspect.EnumType():
                return choice(list(kind.cls))
            case inspect.LiteralType():
                return choice(kind.values)
            case inspect.IntType():
                return self._like(int, name, WHOLE)
            case inspect.StrType():
                return self._like(str, name, TEXTS)
            case inspect.FloatType():
                return choice(REAL)
            case inspect.BoolType():
                return choice([True, False])
        return None

    def _like(self, kind, name, otherwise):
        known = [self.heard.get(key, [])[-3:] for key in (kind, (name, kind), ("id", kind))]
        return self.random.choice(self.random.choice([otherwise, *filter(None, known)]))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_access_point(tmp_path, seed):
    desk, stranger = Desk(tmp_path), Stranger(seed)
    desk.store.db.execute("PRAGMA synchronous = OFF")
    for number in range(MESSAGES):
        if number % 20 == 0:
            desk.submit(2, RequestMemory=1, Args='"$$(Name) $$([Cpus * 2])"', JobMachineAttrs='"Disk"')
            desk.offer()
            desk.wait(30)
        stranger.hear(*desk.sent)
        desk.sent.clear()
        desk.core.demand.receive(stranger.message(matching.ToAccessPoint))
        desk.tell(stranger.message(claims.FromExecutionPoint))
    desk.restart()
    assert desk.job(f"{desk.submit()}.0")


@pytest.mark.parametrize("cpus", ['real("NaN")', 'real("INF")', "1e300"])
def test_a_job_ends_on_a_slot_of_no_real_size(tmp_path, cpus):
    desk = Desk(tmp_path)
    desk.submit()
    desk.offer(Cpus=cpus)
    desk.end()
    assert desk.events() == [0, 1, 5]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_execution_point(tmp_path, seed):
    rig, stranger = Rig(tmp_path), Stranger(seed)
    for _ in range(MESSAGES):
        if not rig.claims:
            rig.match()
        stranger.hear(*rig.claims.values(), *rig.reports.values())
        order = stranger.message(matching.ToExecutionPoint)
        if isinstance(order, matching.Match):
            order.address = AP
        rig.send(events.Matched([order]))
        rig.say(stranger.message(claims.ToExecutionPoint))
        rig.wait(1)
    assert rig.core.summary()["slots"]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_central_manager(tmp_path, seed):
    now, stranger = Now(1_800_000_000.0, 100.0), Stranger(seed)
    core = CentralManagerCore(read_settings(config_of(tmp_path, "")), now, Random(0))
    core.on_access_point(0, "ap")
    for number in range(MESSAGES):
        now = Now(now.wall + 1, now.steady + 1)
        core.on_slots(1 + number % 2, stranger.message(matching.Slots), now)
        core.on_demand(0, stranger.message(matching.FromAccessPoint), now)
        stranger.hear(*(message for _, message in core.step(now)))
        if number % 50 == 49:
            core.on_machine_gone(1, now)
            core.on_access_point_gone(0)
            core.on_access_point(0, "ap")
    assert core.ads(now)
