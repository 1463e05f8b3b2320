"""Dividing a machine into slots, as the configuration says."""

import math
import re
from fractions import Fraction
from typing import NamedTuple

from kuntur.classad import Ad, Expr, ParseError, parse, truth
from kuntur.config import Config
from kuntur.ep.core.stock import Amounts
from kuntur.ep.core.terms import Devices, SlotPlan

SLOTS_MAX = 10_000

# Each word may be cut short. Swap is not given out, but old configurations name it.
_RESOURCE_BY_WORD = {
    "cpus": "Cpus",
    "cores": "Cpus",
    "memory": "Memory",
    "ram": "Memory",
    "disk": "Disk",
    "swap": "Swap",
    "virtualmemory": "Swap",
}
_UNIT_NAMES = {"Cpus": "cores", "Memory": "MiB of memory", "Disk": "KiB of disk"}
_UNIT_BYTES = {"Memory": 1 << 20, "Disk": 1 << 10}
_NUMBER = r"\d{1,18}(?:\.\d{0,18})?|\.\d{1,18}"
_ITEM = re.compile(
    rf"""(?:(?P<name>\w+)\s*=\s*)?
    (?:auto | (?P<number>{_NUMBER})
        (?:\s*(?P<percent>%) | \s*/\s*(?P<divisor>{_NUMBER}) | \s*(?P<unit>[kmgt])(?:i?b)?)?)
    (?:[ \t]*:(?P<constraint>(?>(?:"[^"\n]*"|\([^()\n]*\)|[^,\n])+)))?
    (?!\s*=) (?:[\s,]+|$)""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


class _SlotType(NamedTuple):
    id: int
    setting: str
    """The one to blame if it does not fit."""
    number: int
    partitionable: bool
    amounts: dict[str, int | None]
    """None for an even share of what the others leave."""
    constraints: dict[str, Expr]
    """By resource: which of its devices will do."""
    backfill: bool = False


_Slots = list[tuple[_SlotType, SlotPlan]]


def machine_totals(config: Config, free_disk_kb: int) -> Amounts:
    cpus, most = config.integer("NUM_CPUS"), config.integer("MAX_NUM_CPUS")
    totals = {
        "Cpus": min(cpus, most) if most > 0 and not config.is_set("NUM_CPUS") else cpus,
        "Memory": config.integer("MEMORY") - config.integer("RESERVED_MEMORY"),
        "Disk": max(0, config.integer("DISK", free_disk_kb) - 1024 * config.integer("RESERVED_DISK")),
    }
    if totals["Cpus"] < 0:
        raise config.error("NUM_CPUS", "must not be negative")
    if totals["Memory"] <= 0:
        setting = "RESERVED_MEMORY" if config.integer("MEMORY") > 0 else "MEMORY"
        raise config.error(setting, "leaves no memory for jobs")
    return totals


def plan_slots(config: Config, totals: Amounts, devices: dict[str, Devices]) -> list[SlotPlan]:
    """The slots, as yet without attributes of their own. Backfill slots divide the machine a second time."""
    slots: _Slots = []
    for each in _slot_types(config, totals):
        if len(slots) + each.number > SLOTS_MAX:
            raise config.error(each.setting, f"makes more than the limit of {SLOTS_MAX:,} slots")
        ids = range(len(slots) + 1, len(slots) + 1 + each.number)
        slots += [
            (each, SlotPlan(n, each.id, each.partitionable, {}, {}, {}, each.backfill, {})) for n in ids
        ]
    for backfill in (False, True):
        rivals = [(each, plan) for each, plan in slots if each.backfill == backfill]
        for resource, total in totals.items():
            _share_out(config, rivals, resource, total)
        for resource, some in devices.items():
            _hand_out(config, rivals, resource, some)
    return [plan for _, plan in slots]


def _share_out(config: Config, slots: _Slots, resource: str, total: int) -> None:
    least, needed = 1 if resource in ("Cpus", "Memory") else 0, 0
    for each in {each.id: each for each, _ in slots}.values():
        needed += each.number * (least if (amount := each.amounts[resource]) is None else amount)
        if needed > total:
            unit = _UNIT_NAMES.get(resource, resource)
            raise config.error(
                each.setting, f"brings the slots to {needed} {unit}, and there are only {total}"
            )
    for each, plan in slots:
        plan.amounts[resource] = each.amounts[resource] or 0
    left = total - sum(plan.amounts[resource] for _, plan in slots)
    sharers = [plan for each, plan in slots if each.amounts[resource] is None]
    for place, plan in enumerate(sharers):
        # The first slots get the remainder of a site's resource, or two GPUs among four would go to none.
        has_extra = resource not in _UNIT_NAMES and place < left % len(sharers)
        plan.amounts[resource] = left // len(sharers) + has_extra


def _hand_out(config: Config, slots: _Slots, resource: str, devices: Devices) -> None:
    """Slots that are particular about their devices choose first."""
    left = list(devices.ids)
    for each, plan in sorted(slots, key=lambda pair: resource not in pair[0].constraints):
        count, constraint = plan.amounts[resource], each.constraints.get(resource)
        fitting = [name for name in left if constraint is None or _meets(name, devices, constraint)]
        if len(fitting) < count:
            complaint = f"asks for {count} {resource} for which {constraint}, and {len(fitting)} are left"
            raise config.error(each.setting, complaint)
        plan.devices[resource] = tuple(fitting[:count])
        for name in fitting[:count]:
            left.remove(name)


def _meets(name: str, devices: Devices, constraint: Expr) -> bool:
    value = constraint.evaluate(Ad(devices.properties[name]))
    return value == name if isinstance(value, str) else truth(value) is True


def _slot_types(config: Config, totals: Amounts) -> list[_SlotType]:
    found = (re.fullmatch(r"num_slots_type_([1-9][0-9]{0,5})", name.lower()) for name in config.names())
    types = []
    for type_id in sorted({int(match[1]) for match in found if match}):
        counter, setting = f"NUM_SLOTS_TYPE_{type_id}", f"SLOT_TYPE_{type_id}"
        if number := _number_of_slots(config, counter):
            blamed = setting if config.is_set(setting) else counter
            partitionable = config.boolean(f"{setting}_PARTITIONABLE")
            amounts, constraints = _amounts(config, setting, totals)
            backfill = config.boolean(f"{setting}_BACKFILL")
            types.append(_SlotType(type_id, blamed, number, partitionable, amounts, constraints, backfill))
    if types or totals["Cpus"] == 0:
        return types
    if config.is_set("NUM_SLOTS"):
        number = _number_of_slots(config, "NUM_SLOTS")
        return [_SlotType(0, "NUM_SLOTS", number, False, dict.fromkeys(totals), {})]
    return [_SlotType(0, "NUM_CPUS", 1, True, dict.fromkeys(totals), {})]


def _number_of_slots(config: Config, setting: str) -> int:
    number = config.integer(setting)
    if number < 0:
        raise config.error(setting, "must not be negative")
    return number


def _amounts(config: Config, setting: str, totals: Amounts) -> tuple[dict[str, int | None], dict[str, Expr]]:
    text, at = config.text(setting).strip(), 0
    named: dict[str, int | None] = {}
    others: dict[str, int | None] = dict.fromkeys(totals)
    constraints = {}
    while at < len(text):
        item = _ITEM.match(text, at)
        if not item or (item["divisor"] and not Fraction(item["divisor"])):
            raise config.error(
                setting, f"has {text[at:]!r:.60}, where cpus=2, memory=25% or 1/4 was expected"
            )
        at = item.end()
        resource = _resource(item["name"], totals) if item["name"] else ""
        if item["constraint"]:
            constraints[resource] = _constraint(config, setting, resource, item["constraint"].strip())
        if not resource:
            if item["number"] and not (item["percent"] or item["divisor"]):
                raise config.error(
                    setting, f"does not say what {item['number']} is of: write cpus={item['number']}"
                )
            others = {name: _amount(item, name, total) for name, total in totals.items()}
        elif resource in totals:
            named[resource] = _amount(item, resource, totals[resource])
        elif resource != "Swap" and _amount(item, resource, 0):
            raise config.error(setting, f"asks for {item['name']}, which this execution point does not have")
    return others | named, constraints


def _constraint(config: Config, setting: str, resource: str, text: str) -> Expr:
    if not resource or resource in _UNIT_NAMES:
        raise config.error(setting, f"has the constraint {text!r:.60}, which only devices can have")
    try:
        return parse(text, old=True)
    except ParseError as error:
        raise config.error(setting, f"has a constraint that is not a ClassAd expression: {error}") from None


def _resource(name: str, totals: Amounts) -> str:
    key = name.lower()
    shortened = (each for word, each in _RESOURCE_BY_WORD.items() if word.startswith(key))
    return next((each for each in totals if each.lower() == key), None) or next(shortened, name)


def _amount(item: re.Match[str], resource: str, total: int) -> int | None:
    if item["number"] is None:
        return None
    amount = Fraction(item["number"])
    if item["percent"] or item["divisor"]:
        amount *= total / Fraction(item["divisor"] or 100)
    elif item["unit"] and resource in _UNIT_BYTES:
        amount *= Fraction(1024 ** (1 + "kmgt".index(item["unit"].lower())), _UNIT_BYTES[resource])
    return max(math.floor(amount), 1 if amount and resource in _UNIT_NAMES else 0)
