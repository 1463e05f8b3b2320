"""Dividing a machine into slots, as the configuration says."""

import math
import re
from fractions import Fraction
from typing import NamedTuple

from kuntur.config import Config
from kuntur.ep.core.terms import Amounts, SlotPlan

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


def machine_totals(config: Config, free_disk_kb: int) -> Amounts:
    totals = {
        "Cpus": config.integer("NUM_CPUS"),
        "Memory": config.integer("MEMORY") - config.integer("RESERVED_MEMORY"),
        "Disk": max(0, config.integer("DISK", free_disk_kb) - 1024 * config.integer("RESERVED_DISK")),
    }
    if totals["Cpus"] < 0:
        raise config.error("NUM_CPUS", "must not be negative")
    if totals["Memory"] <= 0:
        setting = "RESERVED_MEMORY" if config.integer("MEMORY") > 0 else "MEMORY"
        raise config.error(setting, "leaves no memory for jobs")
    return totals


def plan_slots(config: Config, totals: Amounts) -> list[SlotPlan]:
    """The slots, as yet without attributes of their own."""
    types = _slot_types(config, totals)
    even = {resource: _even_share(config, types, resource, total) for resource, total in totals.items()}
    plans: list[SlotPlan] = []
    for each in types:
        amounts = {name: even[name] if amount is None else amount for name, amount in each.amounts.items()}
        if len(plans) + each.number > SLOTS_MAX:
            raise config.error(each.setting, f"makes more than the limit of {SLOTS_MAX:,} slots")
        first = len(plans) + 1
        plans += [SlotPlan(first + n, each.id, each.partitionable, amounts, {}) for n in range(each.number)]
    return plans


def _even_share(config: Config, types: list[_SlotType], resource: str, total: int) -> int:
    """Also makes sure that there is enough of the resource."""
    least = 0 if resource == "Disk" else 1
    fixed = sharers = 0
    for each in types:
        amount = each.amounts[resource]
        fixed += each.number * (amount or 0)
        sharers += each.number if amount is None else 0
        if (needed := fixed + sharers * least) > total:
            unit = _UNIT_NAMES[resource]
            raise config.error(
                each.setting, f"brings the slots to {needed} {unit}, and there are only {total}"
            )
    return (total - fixed) // sharers if sharers else 0


def _slot_types(config: Config, totals: Amounts) -> list[_SlotType]:
    found = (re.fullmatch(r"num_slots_type_([1-9][0-9]{0,5})", name.lower()) for name in config.names())
    types = []
    for type_id in sorted({int(match[1]) for match in found if match}):
        counter, setting = f"NUM_SLOTS_TYPE_{type_id}", f"SLOT_TYPE_{type_id}"
        if number := _number_of_slots(config, counter):
            blamed = setting if config.is_set(setting) else counter
            partitionable = config.boolean(f"{setting}_PARTITIONABLE")
            types.append(_SlotType(type_id, blamed, number, partitionable, _amounts(config, setting, totals)))
    if types or totals["Cpus"] == 0:
        return types
    if config.is_set("NUM_SLOTS"):
        return [
            _SlotType(0, "NUM_SLOTS", _number_of_slots(config, "NUM_SLOTS"), False, dict.fromkeys(totals))
        ]
    return [_SlotType(0, "NUM_CPUS", 1, True, dict.fromkeys(totals))]


def _number_of_slots(config: Config, setting: str) -> int:
    number = config.integer(setting)
    if number < 0:
        raise config.error(setting, "must not be negative")
    return number


def _amounts(config: Config, setting: str, totals: Amounts) -> dict[str, int | None]:
    text, at = config.text(setting), 0
    named: dict[str, int | None] = {}
    others: dict[str, int | None] = dict.fromkeys(totals)
    while at < len(text):
        item = _ITEM.match(text, at)
        if not item or (item["divisor"] and not Fraction(item["divisor"])):
            raise config.error(
                setting, f"has {text[at:]!r:.60}, where cpus=2, memory=25% or 1/4 was expected"
            )
        at = item.end()
        if item["name"] is None:
            if item["number"] and not (item["percent"] or item["divisor"]):
                raise config.error(
                    setting, f"does not say what {item['number']} is of: write cpus={item['number']}"
                )
            others = {resource: _amount(item, resource, total) for resource, total in totals.items()}
        elif (resource := _resource(item["name"])) in totals:
            named[resource] = _amount(item, resource, totals[resource])
        elif resource != "Swap" and _amount(item, resource, 0):
            raise config.error(setting, f"asks for {item['name']}, which this execution point does not have")
    return others | named


def _resource(name: str) -> str:
    return next((each for word, each in _RESOURCE_BY_WORD.items() if word.startswith(name.lower())), name)


def _amount(item: re.Match[str], resource: str, total: int) -> int | None:
    if item["number"] is None:
        return None
    amount = Fraction(item["number"])
    if item["percent"] or item["divisor"]:
        amount *= total / Fraction(item["divisor"] or 100)
    elif item["unit"] and resource in _UNIT_BYTES:
        amount *= Fraction(1024 ** (1 + "kmgt".index(item["unit"].lower())), _UNIT_BYTES[resource])
    return max(1, math.floor(amount)) if amount else 0
