"""The file that describes machines and work. docs/trying-a-policy.md has its format."""

import functools
import itertools
import re
import tomllib
from collections.abc import Iterator
from random import Random
from typing import Annotated

import msgspec

from kuntur.config import read_text
from kuntur.model.errors import KunturError
from kuntur.protocol.accounts import Edit, Leased
from kuntur.simulate.study import Job, Machine, Source, Study

MACHINES_MAX = 10_000
USERS_MAX = 10_000
DAYS_MAX = 3660
DOMAIN = "sim"

_UNITS_S = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_LEASED: tuple[Leased, ...] = ("factor", "floor", "ceiling")

_Name = Annotated[str, msgspec.Meta(pattern=r"^[\w.-]{1,100}$")]
_Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
_Count = Annotated[int, msgspec.Meta(ge=1, le=10_000_000)]
_Time = str | float


class _Table(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    pass


class _Machines(_Table, kw_only=True):
    name: _Name
    count: _Count = 1
    cpus: _Count
    memory_gb: _Positive | None = None
    config: str = ""


class _Kind(_Table, kw_only=True):
    submit: str = ""
    runtime: _Time | tuple[_Time, _Time] | None = None

    def __post_init__(self) -> None:
        if re.search(r"(?im)^[ \t]*queue\b(?![ \t]*=)", self.submit):
            raise ValueError("submit takes no queue statement: say how many jobs there are with jobs")
        if self.runtime is not None and self.range_s[0] > self.range_s[1]:
            raise ValueError("runtime must go from the shorter time to the longer")

    @property
    def range_s(self) -> tuple[float, float]:
        low, high = self.runtime if isinstance(self.runtime, tuple) else (self.runtime or 0,) * 2
        return _seconds(low), _seconds(high)


class _Variant(_Kind, kw_only=True):
    weight: _Positive = 1


class _Work(_Kind, kw_only=True):
    user: _Name
    users: _Count | None = None
    mix: list[str] = []
    start: _Time = 0
    jobs: _Count | None = None
    per_hour: _Positive | None = None
    waiting: Annotated[int, msgspec.Meta(ge=1, le=100_000)] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _seconds(self.start)
        if not (self.jobs or self.per_hour or self.waiting):
            raise ValueError("work needs jobs, per_hour or waiting")


class _Account(_Table, kw_only=True):
    submitter: _Name
    factor: Annotated[float, msgspec.Meta(ge=1, le=1e30)] | None = None
    floor: _Positive | None = None
    ceiling: Annotated[float, msgspec.Meta(ge=0, le=1e9)] | None = None


class _File(_Table, kw_only=True):
    days: Annotated[float, msgspec.Meta(gt=0, le=DAYS_MAX)] | None = None
    machines: list[_Machines] = []
    work: list[_Work] = []
    mixes: dict[str, Annotated[list[_Variant], msgspec.Meta(min_length=1)]] = {}
    accounts: list[_Account] = []


def read_workload(path: str, seed: int) -> Study:
    try:
        described = msgspec.convert(tomllib.loads(read_text(path)), _File)
        return _study(described, seed)
    except RecursionError:
        raise KunturError(f"{path}: it is nested too deeply") from None
    except (msgspec.ValidationError, ValueError) as error:
        raise KunturError(f"{path}: {str(error).replace('`$.', '`')}") from None


def _study(file: _File, seed: int) -> Study:
    if not (file.machines or file.work or file.accounts):
        raise ValueError("it describes no machines, work or accounts")
    if sum(each.count for each in file.machines) > MACHINES_MAX:
        raise ValueError(f"there may be at most {MACHINES_MAX:,} machines")
    if sum(each.users or 1 for each in file.work) > USERS_MAX:
        raise ValueError(f"there may be at most {USERS_MAX:,} users")
    machines = [machine for each in file.machines for machine in _machines(each)]
    if len({machine.host.lower() for machine in machines}) < len(machines):
        raise ValueError("two machines have the same name")
    sources = []
    for number, work in enumerate(file.work):
        if unknown := set(work.mix) - set(file.mixes):
            raise ValueError(f"work[{number}] names the mix {min(unknown)}, which is not among the mixes")
        mixes = [file.mixes[name] for name in work.mix]
        if work.runtime is None and not any(all(each.runtime is not None for each in mix) for mix in mixes):
            raise ValueError(f"work[{number}] needs a runtime, or a mix whose variants all have one")
        for user in _numbered(work.user, work.users):
            jobs = functools.partial(_jobs, work, mixes, user, f"{seed} {number} {user}")
            sources.append(Source(jobs, work.waiting, is_endless=work.jobs is None))
    edits = [
        Edit(change=name, submitter=f"{account.submitter}@{DOMAIN}", value=getattr(account, name))
        for account in file.accounts
        for name in _LEASED
        if getattr(account, name) is not None
    ]
    return Study(machines, sources, file.days and file.days * _UNITS_S["d"], edits)


def _machines(described: _Machines) -> Iterator[Machine]:
    memory_mb = round(1024 * (described.memory_gb or 4 * described.cpus))
    config = f"NUM_CPUS = {described.cpus}\nMEMORY = {memory_mb}\n{described.config}"
    for host in _numbered(described.name, described.count if described.count > 1 else None):
        yield Machine(host, described.name, config, {})


def _numbered(name: str, count: int | None) -> list[str]:
    return [f"{name}{number:0{len(str(count))}}" for number in range(1, count + 1)] if count else [name]


def _jobs(work: _Work, mixes: list[list[_Variant]], user: str, seed: str) -> Iterator[Job]:
    random, at_s = Random(seed), _seconds(work.start)
    for _ in range(work.jobs) if work.jobs else itertools.count():
        at_s += random.expovariate(work.per_hour / 3600) if work.per_hour else 0
        kinds = [work, *(random.choices(mix, [each.weight for each in mix])[0] for mix in mixes)]
        runtime_s = random.uniform(
            *next(each for each in reversed(kinds) if each.runtime is not None).range_s
        )
        yield Job(at_s, user, runtime_s, "\n".join(each.submit for each in kinds), {})


@functools.lru_cache(1000)
def _seconds(time: _Time) -> float:
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) *([smhd]?)", str(time).strip().lower())
    if not found:
        raise ValueError(f"{time!r:.60} is not a time such as 90, 12m, 4h or 2d")
    return float(found[1]) * _UNITS_S[found[2]]
