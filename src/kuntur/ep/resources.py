"""A machine's resources beyond cores, memory and disk, as its configuration and inventories give them."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from kuntur.classad import Ad, ParseError, Value, parse, to_stored
from kuntur.config import Config
from kuntur.config.lines import split_words
from kuntur.ep.core.stock import Amounts
from kuntur.ep.core.supply import device_attribute
from kuntur.ep.core.terms import Attributes, Devices

DEVICES_MAX = 4096

_SETTING = re.compile(r"machine_resource_(?P<inventory>inventory_)?(?P<name>.+)", re.IGNORECASE)
_VARIABLE = re.compile(r"(?a)(?P<name>\w+)(?:=(?P<mark>\W)(?P<old>.*?)(?P=mark)(?P<new>.*?)(?P=mark))?")
_TAKEN = ("cpus", "memory", "disk", "swap")


class Resources(NamedTuple):
    totals: Amounts
    devices: dict[str, Devices]
    attributes: Attributes


def declared_resources(config: Config) -> dict[str, str]:
    """By name, the setting that declares each: an amount wins over an inventory."""
    settings: dict[str, tuple[str, str]] = {}
    allowed = [name.lower() for name in config.words("MACHINE_RESOURCE_NAMES")]
    for setting in filter(config.is_set, config.names()):
        found = _SETTING.fullmatch(setting)
        if not found or (key := found["name"].lower()) == "names" or (allowed and key not in allowed):
            continue
        if key in _TAKEN or not (key.isascii() and key.isidentifier()):
            raise config.error(setting, f"declares {found['name']}, which cannot be the name of a resource")
        if key not in settings or not found["inventory"]:
            settings[key] = "GPUs" if key == "gpus" else found["name"], setting
    return dict(settings.values())


def is_inventory(setting: str) -> bool:
    return setting.lower().startswith("machine_resource_inventory_")


def read_resources(config: Config, inventories: Mapping[str, Ad]) -> Resources:
    """`inventories` has, by resource, what its program printed."""
    resources = Resources({}, {}, {})
    for name, setting in (
        dict.fromkeys(inventories, "STARTD_DETECT_GPUS") | declared_resources(config)
    ).items():
        printed = inventories.get(name, Ad())
        detected = (
            printed.evaluate(f"Detected{name}") if name in inventories else _amount(config.text(setting))
        )
        if isinstance(detected, str):
            ids = tuple(split_words(detected))
            if len(ids) > DEVICES_MAX:
                raise config.error(setting, f"has more than the limit of {DEVICES_MAX:,} ids")
            devices = resources.devices[name] = _devices(config, name, ids, printed)
            for each, properties in devices.properties.items():
                resources.attributes[device_attribute(name, each)] = to_stored(Ad(properties))
            resources.totals[name], detected = len(ids), ", ".join(ids)
        elif isinstance(detected, int | float) and 0 <= detected < 1 << 52:
            resources.totals[name] = detected = int(detected)
        else:
            what = f"Detected{name} in its output" if name in inventories else "its value"
            raise config.error(setting, f"needs a count or a list of ids as {what}")
        loose = {key: value for key, value in printed.items() if not isinstance(printed.evaluate(key), Ad)}
        resources.attributes.update({**loose, f"Detected{name}": detected})
    gpus = resources.devices["GPUs"].properties.values() if "GPUs" in resources.devices else ()
    if versions := [found for gpu in gpus if isinstance(found := gpu.get("MaxSupportedVersion"), int)]:
        resources.attributes["CUDAMaxSupportedVersion"] = min(versions)  # for the submit command cuda_version
    return resources


def _amount(text: str) -> Value:
    """A number, or a text of ids."""
    try:
        value = parse(text, old=True).evaluate()
    except ParseError:
        return text
    return value if isinstance(value, int | float | str) else text


def _devices(config: Config, name: str, ids: tuple[str, ...], printed: Ad) -> Devices:
    nested = {key.lower(): ad for key in printed if isinstance(ad := printed.evaluate(key), Ad)}
    by_id = {ad.text("Id"): ad for ad in nested.values()}
    properties: dict[str, Attributes] = {}
    for each in ids:
        own = by_id.get(each) or nested.get(re.sub(r"\W", "_", each).lower(), Ad())
        properties[each] = Ad(
            [("Id", each), *nested.get("common", Ad()).items(), *own.items(), ("Id", each)]
        ).own()
    offline = {
        *config.words(f"OFFLINE_MACHINE_RESOURCE_{name}"),
        *split_words(printed.text(f"Offline{name}")),
    }
    for_none = config.text(f"ENVIRONMENT_VALUE_FOR_UnAssigned{name}")
    return Devices(
        ids, properties, frozenset(offline.intersection(ids)), _variables(config, name, ids), for_none
    )


def _variables(config: Config, name: str, ids: tuple[str, ...]) -> dict[str, dict[str, str]]:
    setting = f"ENVIRONMENT_FOR_Assigned{name}"
    variables: dict[str, dict[str, str]] = {f"_CONDOR_Assigned{name}": {}}
    for word in config.text(setting).split():
        found = _VARIABLE.fullmatch(word.rstrip(","))
        if not found:
            raise config.error(setting, f"has {word!r:.60}, where NAME or NAME=/pattern/replacement/ belongs")
        usual = "^CUDA" if found["name"] == "CUDA_VISIBLE_DEVICES" else ""
        try:
            spelled = {each: re.sub(found["old"] or usual, found["new"] or "", each, count=1) for each in ids}
        except re.error as error:
            raise config.error(setting, f"has a malformed pattern for {found['name']}: {error}") from None
        variables[found["name"]] = spelled
    return variables
