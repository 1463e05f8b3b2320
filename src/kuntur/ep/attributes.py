"""What the configuration puts in the ads of the machine and of each slot."""

import re
from collections.abc import Iterable

from kuntur.classad import Ad, Expr, ParseError, Stored, parse, parse_stored
from kuntur.config import Config
from kuntur.ep.core.terms import Amounts, SlotPlan
from kuntur.ep.files.accounts import SLOT_USER
from kuntur.model.version import CONDOR_PLATFORM, CONDOR_VERSION

Attributes = dict[str, Stored]

_POLICY = {"Start": "START", "IsOwner": "IS_OWNER", "MachineMaxVacateTime": "MachineMaxVacateTime"}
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
_LISTS = ("STARTD_ATTRS", "STARTD_EXPRS")
_PER_SLOT = re.compile(r"(?P<prefix>slot(?:_type_)?[0-9]+_)(?P<setting>.+)", re.IGNORECASE)
_STRING_OR_SCOPE = re.compile(r'"(?:[^"\\]|\\.)*"|(?<![\w.])(my|target)\.', re.IGNORECASE)


def machine_attributes(config: Config, name: str, totals: Amounts, known: Attributes) -> Attributes:
    """`known` is what the rest of the role has to say. STARTD_ATTRS has the last word."""
    fits = (f"MY.{resource} > 0 && (TARGET.Request{resource} ?: 0) <= MY.{resource}" for resource in totals)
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
        "SlotWeight": parse("Cpus"),
        "WithinResourceLimits": parse(" && ".join(fits)),
        "Requirements": parse("START && WithinResourceLimits"),
        "Start": True,
        **known,
    }
    return Ad(attributes | _configured(config, [""], _POLICY | _listed(config, [""]))).own()


def with_attributes(config: Config, plan: SlotPlan) -> SlotPlan:
    prefixes = [f"SLOT{plan.id}_", f"SLOT_TYPE_{plan.type_id}_"]
    attributes = _configured(config, [""], _listed(config, prefixes))
    attributes |= _configured(config, prefixes, _POLICY | _listed(config, ["", *prefixes]))
    if plan.partitionable:
        attributes |= {f"Consumption{resource}": _consumption(config, resource) for resource in plan.amounts}
    return plan._replace(attributes=attributes)


def unused_slot_settings(config: Config) -> list[str]:
    """A warning for each setting for some slots that is neither a policy nor a listed attribute."""
    per_slot = {name: found for name in config.names() if (found := _PER_SLOT.fullmatch(name))}
    listed = _listed(config, {"", *(found["prefix"] for found in per_slot.values())})
    used = {name.lower() for name in (*listed, *_POLICY.values(), *_LISTS, "PARTITIONABLE")}
    return [
        f"{config.origin(name)}: {name} has no effect: it is not supported for one slot, nor in STARTD_ATTRS"
        for name, found in per_slot.items()
        if found["setting"].lower() not in used and config.is_set(name) and not SLOT_USER.fullmatch(name)
    ]


def stored(config: Config, setting: str) -> Stored | None:
    text = config.text(setting)
    try:
        return parse_stored(text, old=True) if text else None
    except ParseError as error:
        raise config.error(
            setting, f"is not a ClassAd expression (text needs double quotes): {error}"
        ) from None


def _listed(config: Config, prefixes: Iterable[str]) -> dict[str, str]:
    """The attributes that STARTD_ATTRS names, each with its setting."""
    names = {}
    for setting in (prefix + name for prefix in prefixes for name in _LISTS):
        for name in config.words(setting):
            if not (name.isascii() and name.isidentifier()):
                raise config.error(setting, f"lists {name!r:.60}, which is not an attribute's name")
            names[name] = name
    return names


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
        return parse(f"TARGET.Request{resource}")
    if not isinstance(expression, Expr):
        return expression
    other = {"my": "TARGET.", "target": "MY."}
    return parse(
        _STRING_OR_SCOPE.sub(lambda found: other.get((found[1] or "").lower(), found[0]), str(expression))
    )
