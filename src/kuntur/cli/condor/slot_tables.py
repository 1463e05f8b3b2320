"""The tables of condor_status, each with the totals that go under it."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from kuntur.classad import Ad, Value, quote
from kuntur.cli.condor import cells
from kuntur.cli.condor.table import Cell, Column, Heading, render


class Total(NamedTuple):
    title: str
    reads: tuple[str, ...]
    count: Callable[[Ad], int]


class View(NamedTuple):
    columns: Sequence[Column]
    totals: Sequence[Total] = ()
    group: Cell | None = None
    """Ads that show the same here get a row of totals to themselves."""


def render_totals(view: View, ads: Sequence[Ad]) -> Iterator[str]:
    groups: dict[str, list[Ad]] = {}
    if view.group is not None:
        for ad in ads:
            groups.setdefault(view.group.text(ad), []).append(ad)
    rows = [
        [name, *(str(sum(map(total.count, members))) for total in view.totals)]
        for name, members in [*sorted(groups.items()), ("Total", ads)]
    ]
    heading, *lines, last = render([Heading("", 14), *(Heading(each.title, 5) for each in view.totals)], rows)
    yield from ("\n", heading, "\n", *lines, "\n" * bool(lines), last)


def named(name: str) -> str:
    """A constraint for the ads of a slot, a role or a machine, whose domain may be left off."""
    return f'Name == {quote(name)} || Machine == {quote(name)} || split(Machine, ".")[0] == {quote(name)}'


def natural(name: str) -> str:
    """A key that sorts slot2 before slot10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(12), name.lower())


def elapsed(timestamp: float) -> str:
    return cells.duration(time.time() - timestamp)


def _since(name: str) -> Cell:
    return cells.numeric(name, elapsed, "[Unknown]")


def _text(title: str, width: int, name: str = "") -> Column:
    return Column(title, width, cells.attribute(name or title, "[?]"))


def _sum(name: str, title: str = "") -> Total:
    return Total(title or name, (name,), lambda ad: ad.integer(name))


def _in_state(state: str, title: str = "") -> Total:
    return Total(title or state, ("State",), lambda ad: ad.text("State") == state)


def _children(ad: Ad, name: str) -> list[Value]:
    values = ad.evaluate(name)
    return values if isinstance(values, list) else []


def _with_children(total: Total) -> Total:
    """In the compact view a partitionable slot answers for its dynamic slots too."""

    def count(ad: Ad) -> int:
        children = [Ad({"State": cells.plain(state)}) for state in _children(ad, "ChildState")]
        used_up = bool(children) and not (ad.integer("Cpus") and ad.integer("Memory"))
        return sum(map(total.count, children if used_up else [ad, *children]))

    return Total(total.title, (*total.reads, "ChildState", "Cpus", "Memory"), count)


def _platform(ad: Ad) -> str:
    architecture = {"X86_64": "x64", "INTEL": "x86"}.get(ad.text("Arch"), ad.text("Arch"))
    return f"{architecture}/{ad.text('OpSysAndVer') or ad.text('OpSys')}"


def _activity_code(ad: Ad) -> str:
    state, activity = ad.text("State", "#"), ad.text("Activity", "#")
    return ("F" if state == "Backfill" else state[:1]) + activity[:1].lower()


def _largest_slot(ad: Ad) -> str:
    sizes = [cells.number_of(size) or 0 for size in _children(ad, "ChildMemory")]
    return _gigabytes(max(sizes)) if sizes else "*"


def _gigabytes(megabytes: float) -> str:
    return f"{megabytes / 1024:.2f}"


def _version_number(banner: str) -> str:
    return banner.removeprefix("$CondorVersion:").strip().partition(" ")[0]


PLATFORM = Cell(("Arch", "OpSys", "OpSysAndVer"), _platform)
ACTIVITY_CODE = Cell(("State", "Activity"), _activity_code)
_SYSTEM = Cell(("Arch", "OpSys"), lambda ad: f"{ad.text('Arch')}/{ad.text('OpSys')}")
_NAME, _MACHINE = _text("Name", -16), _text("Machine", -12)
_SLOT = (_text("Name", -34), _text("OpSys", -10), _text("Arch", -8))
_LOAD = Column("LoadAv", 6, cells.numeric("LoadAvg", "{:.3f}".format, "[???]"))
_ACTIVITY_TIME = Column("ActvtyTime", 11, _since("EnteredCurrentActivity"))
_VERSION = Column(
    "Version", -14, Cell(("CondorVersion",), lambda ad: _version_number(ad.text("CondorVersion")))
)
_COUNT = Total("Total", (), lambda _: 1)
_STATES = (
    _COUNT,
    *map(_in_state, ("Owner", "Claimed", "Unclaimed", "Matched", "Preempting")),
    _in_state("Drained", "Drain"),
    _in_state("Backfill"),
    Total(
        "BkIdle",
        ("BackfillSlot", "State"),
        lambda ad: ad.boolean("BackfillSlot") and ad.text("State") == "Unclaimed",
    ),
)
_JOB_COUNTS = ("RunningJobs", "IdleJobs", "HeldJobs")

SLOTS = View(
    (*_SLOT, _text("State", -9), _text("Activity", -8), _LOAD, _text("Mem", 4, "Memory"), _ACTIVITY_TIME),
    _STATES,
    _SYSTEM,
)
COMPACT = View(
    (
        _MACHINE,
        Column("Platform", -12, PLATFORM),
        Column("Slots", 5, cells.attribute("NumDynamicSlots", "_")),
        _text("Cpus", 4, "TotalSlotCpus"),
        Column("Gpus", 4, cells.attribute("TotalSlotGPUs", "0")),
        Column("TotalGb", 8, cells.numeric("TotalSlotMemory", _gigabytes)),
        _text("FreCpu", 6, "Cpus"),
        Column("FreeGb", 7, cells.numeric("Memory", _gigabytes)),
        Column(
            "CpuLoad",
            8,
            Cell(
                ("TotalLoadAvg", "TotalCpus"),
                lambda ad: f"{ad.real('TotalLoadAvg') / max(ad.real('TotalCpus'), 1):.2f}",
            ),
        ),
        Column("ST", -2, ACTIVITY_CODE),
        Column("Jobs/Min", 8, cells.numeric("RecentJobStarts", lambda starts: f"{starts / 20:.2f}", "_")),
        Column("MaxSlotGb", 0, Cell(("ChildMemory",), _largest_slot)),
    ),
    tuple(map(_with_children, _STATES)),
    PLATFORM,
)
CLAIMED = View(
    (*_SLOT, _LOAD, _text("RemoteUser", -20), _text("ClientMachine", -16)),
    (_COUNT._replace(title="Machines"), _sum("Cpus"), _sum("Memory")),
    _SYSTEM,
)
STATE = View(
    (
        _text("Name", -34),
        _text("Cpu", 3, "Cpus"),
        _text("Mem", 4, "Memory"),
        _LOAD,
        Column("KbdIdle", 12, cells.numeric("KeyboardIdle", cells.duration, "[Unknown]")),
        _text("State", -9),
        Column("StateTime", 12, _since("EnteredCurrentState")),
        _text("Activ", -5, "Activity"),
        _ACTIVITY_TIME,
    ),
    _STATES,
    cells.attribute("Activity"),
)
SERVER = View(
    (*_SLOT, _LOAD, _text("Memory", 8), _text("Disk", 9), _text("Mips", 7), _text("KFlops", 9)),
    (_COUNT._replace(title="Machines"), _in_state("Unclaimed", "Avail"), _sum("Memory"), _sum("Disk")),
    _SYSTEM,
)
GPUS = View(
    (
        _NAME,
        Column("ST", -2, ACTIVITY_CODE),
        Column("User", 0, cells.attribute("RemoteUser", "_")),
        _text("GPUs", 4),
        Column("GPU-Memory", -10, cells.numeric("GPUs_GlobalMemoryMb", cells.megabytes)),
        Column("GPU-Name", 0, cells.attribute("GPUs_DeviceName")),
    ),
    _STATES,
    cells.attribute("Activity"),
)
SCHEDDS = View(
    (_NAME, _MACHINE, *(_text(name, 10, "Total" + name) for name in _JOB_COUNTS)),
    tuple(_sum("Total" + name) for name in _JOB_COUNTS),
)
SUBMITTERS = View(
    (_NAME, _MACHINE, *(_text(name, 10) for name in _JOB_COUNTS)),
    tuple(map(_sum, _JOB_COUNTS)),
    _NAME.cell,
)
DAEMONS = View(
    (
        _NAME,
        _VERSION,
        _text("Cpus", 4, "DetectedCpus"),
        Column("Memory", 10, cells.numeric("DetectedMemory", cells.megabytes)),
        Column("Uptime", 13, _since("DaemonStartTime")),
    )
)
GRIDS = View(
    (
        _NAME,
        _text("Owner", -12),
        *(_text(name, 7) for name in ("NumJobs", "IdleJobs", "RunningJobs")),
        Column("Unavailable", 0, cells.attribute("GridResourceUnavailableTimeReason", "")),
    )
)
SERVICES = View((_NAME, _MACHINE, _VERSION, DAEMONS.columns[-1]))
ANY = View((_text("MyType", -18), Column("TargetType", -18, cells.attribute("TargetType", "None")), _NAME))
