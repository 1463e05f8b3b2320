"""Which of HTCondor's settings a configuration uses in vain. Roles ask; commands never load this."""

import fnmatch
import os
import re
from collections.abc import Iterable
from functools import cache
from typing import Literal

from kuntur.config.addresses import pool_address
from kuntur.config.conditions import literal_truth
from kuntur.config.config import Config
from kuntur.config.lines import logical_lines, read_text
from kuntur.config.settings import SETTINGS
from kuntur.config.statements import Assignment, parse_lines
from kuntur.model.service import service_uid

Support = Literal["implemented", "obsolete", "unsupported", "unknown"]


class _Names:
    def __init__(self, words: Iterable[str]) -> None:
        keys = {word.lower() for word in words}
        self.exact = {key for key in keys if "*" not in key}
        self.families = re.compile("|".join(fnmatch.translate(key) for key in keys - self.exact) or "(?!)")

    def __contains__(self, key: str) -> bool:
        return key in self.exact or bool(self.families.match(key))


@cache
def _lists() -> dict[str, _Names]:
    path = os.path.join(os.path.dirname(__file__), "htcondor_settings.conf")
    statements = parse_lines(logical_lines(read_text(path), path))
    return {each.name: _Names(each.value.split()) for each in statements if isinstance(each, Assignment)}


@cache
def _implemented() -> re.Pattern[str]:
    return re.compile("|".join(re.sub(r"<[^>]*>", ".+", key.replace("<n>", "[0-9]+")) for key in SETTINGS))


def support_of(name: str) -> Support:
    """An unknown name is the user's own macro."""
    key = name.lower()
    obsolete, unsupported = _lists()["OBSOLETE"], _lists()["UNSUPPORTED"]
    if _implemented().fullmatch(key):
        return "implemented"
    if key in obsolete and key not in unsupported.exact:
        return "obsolete"
    if key in unsupported:
        return "unsupported"
    _, dot, unprefixed = key.partition(".")
    return support_of(unprefixed.rpartition(".")[2]) if dot else "unknown"


def unsupported_settings(config: Config) -> list[str]:
    return [
        f"{config.origin(name)}: {name} is not supported by Kuntur, and has no effect"
        for name in config.names()
        if config.is_set(name)
        and support_of(name) == "unsupported"
        and f"{name}={config.raw(name)}".lower() not in _lists()["ALREADY_SO"]
    ]


def refuse_weakened_security(config: Config) -> None:
    if service_uid() is not None or pool_address(config):
        _refuse(config, "GUARDING", "which will not serve others with fewer checks than asked")
    if config.subsystem == "STARTD":
        _refuse(config, "CONFINING", "which will not run jobs less confined than asked")


def _refuse(config: Config, kind: str, why: str) -> None:
    for name in config.names():
        key = name.lower()
        if key not in _lists()[kind] or re.sub("[0-9]+", "<n>", key) in SETTINGS:
            continue
        if (text := config.get(name)) and literal_truth(text) is not False:
            raise config.error(name, f"is not supported by Kuntur, {why}")
