"""What the configuration puts in the ads of the machine and of each slot."""

import re
from collections.abc import Iterable

from kuntur.classad import Ad, Expr, Stored, parse
from kuntur.config import Config
from kuntur.ep.core.stock import Amounts
from kuntur.ep.core.terms import Attributes, Devices, SlotPlan
from kuntur.ep.files.accounts import SLOT_USER
from kuntur.ep.values import attribute_names, stored
from kuntur.model.scopes import rescoped
from kuntur.model.version import CONDOR_PLATFORM, CONDOR_VERSION

_POLICY = {
    "Start": "START",
    "Rank": "RANK",
    "IsOwner": "IS_OWNER",
    "SlotWeight": "SLOT_WEIGHT",
    "MaxJobRetirementTime": "MaxJobRetirementTime",
    "MachineMaxVacateTime": "MachineMaxVacateTime",
}
_RULES = ("WANT_SUSPEND", "SUSPEND", "CONTINUE", "PREEMPT", "WANT_VACATE", "KILL")
_HOLDING = ("WANT_HOLD", "WANT_HOLD_REASON", "WANT_HOLD_SUBCODE")
_PRIVATE_POLICY = (*_RULES, *(f"{rule}_VANILLA" for rule in _RULES), *_HOLDING)
_OWNERS_SIGNS = {"keyboardidle", "consoleidle", "loadavg", "totalloadavg", "totalcondorloadavg"}
_BUILT_IN = ("Cpus", "Memory", "Disk")
_TEXTS = {
    "Machine": "FULL_HOSTNAME",
    "Arch": "ARCH",
    "OpSys": "OPSYS",
    "OpSysAndVer": "OPSYSANDVER",
    "OpSysLegacy": "OPSYSLEGACY",
    "OpSysLongName": "OPSYSLONGNAME",
    "OpSysName": "OPSYSNAME",
    "OpSysShortName": "OPSYSSHORTNAME",
    "UtsnameMachine": "UTSNAME_MACHINE",
    "UtsnameNodename": "UTSNAME_NODENAME",
    "UtsnameRelease": "UTSNAME_RELEASE",
    "UtsnameSysname": "UTSNAME_SYSNAME",
    "UtsnameVersion": "UTSNAME_VERSION",
    "FileSystemDomain": "FILESYSTEM_DOMAIN",
    "UidDomain": "UID_DOMAIN",
}
_INTEGERS = {
    "OpSysMajorVer": "OPSYSMAJORVER",
    "OpSysVer": "OPSYSVER",
    "DetectedCpus": "DETECTED_CPUS",
    "DetectedMemory": "DETECTED_MEMORY",
}
_LISTS = ("STARTD_ATTRS", "STARTD_EXPRS", "STARTD_LATCH_EXPRS")
_PER_SLOT = re.compile(r"(?P<prefix>slot(?:_type_)?[0-9]+_)(?P<setting>.+)", re.IGNORECASE)


def machine_attributes(
    config: Config, name: str, totals: Amounts, devices: dict[str, Devices], known: Attributes
) -> Attributes:
    """`known` is what the rest of the role has to say. STARTD_ATTRS has the last word."""
    fits = (_fits(resource, resource in devices) for resource in totals)
    attributes: Attributes = {
        "MyType": "Machine",
        "TargetType": "Job",
        "MyAddress": f"<{name}>",
        "StartdIpAddr": f"<{name}>",
        "CondorVersion": CONDOR_VERSION,
        "CondorPlatform": CONDOR_PLATFORM,
        **{attribute: config.text(setting) for attribute, setting in _TEXTS.items()},
        **{attribute: config.integer(setting) for attribute, setting in _INTEGERS.items()},
        "MachineResources": " ".join(totals),
        **{f"Total{resource}": amount for resource, amount in totals.items()},
        "TotalCpus": float(totals["Cpus"]),
        "HasJobDeferral": True,
        "HasReconnect": True,
        "Rank": 0.0,
        "CurrentRank": 0.0,
        "RetirementTimeRemaining": 0,
        **dict.fromkeys(("JobPreemptions", "JobRankPreemptions", "JobUserPrioPreemptions"), 0),
        "SlotWeight": parse("Cpus"),
        "WithinResourceLimits": parse(" && ".join(fits)),
        "Requirements": parse("START && WithinResourceLimits"),
        "Start": True,
        **known,
    }
    return Ad(attributes | _configured(config, [""], _POLICY | _listed(config, [""]))).own()


def _fits(resource: str, has_ids: bool) -> str:
    wanted = f"(TARGET.Request{resource} ?: 0)"
    if resource in _BUILT_IN:
        return f"MY.{resource} > 0 && {wanted} <= MY.{resource}"
    count = f"(MY.{resource} ?: 0)"
    if has_ids:
        suitable = f"countMatches(TARGET.Require{resource}, MY.Available{resource})"
        # The job's test is undefined outside a device's ad, so only its text shows whether there is one.
        count = f'(unparse(TARGET.Require{resource}) == "" ? {count} : {suitable})'
    return f"{wanted} <= {count}"


def with_attributes(config: Config, plan: SlotPlan) -> SlotPlan:
    prefixes = [f"SLOT{plan.id}_", f"SLOT_TYPE_{plan.type_id}_"]
    attributes = _configured(config, [""], _listed(config, prefixes))
    attributes |= _configured(config, prefixes, _POLICY | _listed(config, ["", *prefixes]))
    if plan.partitionable:
        attributes |= {f"Consumption{resource}": _consumption(config, resource) for resource in plan.amounts}
    if plan.backfill:
        attributes["BackfillSlot"] = True
        attributes["Requirements"] = parse(
            "START && WithinResourceLimits && isUndefined(MY.ResourceConflict)"
        )
    for attribute, setting in (("KeyboardIdle", "KEYBOARD"), ("ConsoleIdle", "CONSOLE")):
        if 0 < config.integer(f"SLOTS_CONNECTED_TO_{setting}") < plan.id:
            boost_s = config.integer("DISCONNECTED_KEYBOARD_IDLE_BOOST")
            attributes[attribute] = parse(f"MyCurrentTime - DaemonStartTime + {boost_s}")
    return plan._replace(attributes=attributes, policy=_private_policy(config, prefixes))


def _private_policy(config: Config, prefixes: list[str]) -> Attributes:
    policy = _configured(config, [*prefixes, ""], {name: name for name in _PRIVATE_POLICY})
    for rule in _RULES:
        if f"{rule}_VANILLA" in policy:
            policy[f"{rule}_OTHERWISE"] = policy.get(rule, False)
            policy[rule] = parse(f"TARGET.JobUniverse =?= 5 ? MY.{rule}_VANILLA : MY.{rule}_OTHERWISE")
    return policy


def watches_jobs(plans: Iterable[SlotPlan]) -> bool:
    return any(plan.policy.get(rule) for plan in plans for rule in ("SUSPEND", "PREEMPT", "KILL"))


def watches_owner(machine: Attributes, plans: Iterable[SlotPlan]) -> bool:
    ads = [machine, *(ad for plan in plans for ad in (plan.attributes, plan.policy))]
    references = (value.references for ad in ads for value in ad.values() if isinstance(value, Expr))
    return any(_OWNERS_SIGNS & (each.bare | each.my) for each in references)


def unused_slot_settings(config: Config) -> list[str]:
    """A warning for each setting for some slots that is neither a policy nor a listed attribute."""
    per_slot = {name: found for name in config.names() if (found := _PER_SLOT.fullmatch(name))}
    listed = _listed(config, {"", *(found["prefix"] for found in per_slot.values())})
    used = {
        name.lower()
        for name in (*listed, *_POLICY.values(), *_PRIVATE_POLICY, *_LISTS, "PARTITIONABLE", "BACKFILL")
    }
    return [
        f"{config.origin(name)}: {name} has no effect: it is not supported for one slot, nor in STARTD_ATTRS"
        for name, found in per_slot.items()
        if found["setting"].lower() not in used and config.is_set(name) and not SLOT_USER.fullmatch(name)
    ]


def _listed(config: Config, prefixes: Iterable[str]) -> dict[str, str]:
    """The attributes that STARTD_ATTRS names, each with its setting."""
    settings = (prefix + name for prefix in prefixes for name in _LISTS)
    return {name: name for setting in settings for name in attribute_names(config, setting)}


def _configured(config: Config, prefixes: list[str], settings: dict[str, str]) -> Attributes:
    """Each attribute's value under the first prefix that gives it one."""
    attributes = {}
    for attribute, setting in settings.items():
        for prefix in reversed(prefixes):
            if (value := stored(config, prefix + setting)) is not None:
                attributes[attribute] = value
    return attributes


def _consumption(config: Config, resource: str) -> Stored:
    """The setting is written from the job's side, and the attribute is evaluated from the slot's."""
    expression = stored(config, f"MODIFY_REQUEST_EXPR_REQUEST{resource.upper()}")
    if expression is None:
        return parse(f"TARGET.Request{resource} ?: 0")
    if not isinstance(expression, Expr):
        return expression
    return rescoped(expression, {"my": "TARGET.", "target": "MY."})
