"""Checking a configuration file."""

import os
import re
from collections.abc import Callable, Iterator

from kuntur.ap.settings import read_settings as read_for_access_point
from kuntur.check.findings import Findings
from kuntur.cm.settings import read_settings as read_for_central_manager
from kuntur.config import Config, ConfigError, load
from kuntur.config.settings import SETTINGS
from kuntur.config.support import support_of
from kuntur.ep.configuring import read_terms
from kuntur.model import wording
from kuntur.model.errors import KunturError
from kuntur.model.spelling import closest

_ANY_DISK_KB = 2**40
_PLAIN_NAMES = {key: setting.name for key, setting in SETTINGS.items() if "<" not in key}
_ROLES: dict[str, Callable[[Config], object]] = {
    "SCHEDD": read_for_access_point,
    "COLLECTOR": read_for_central_manager,
    "STARTD": lambda config: read_terms(config, "machine", False, _ANY_DISK_KB, {}),
}


def check_configuration(file: str) -> Findings:
    """It is read alone, over the defaults, as the whole configuration of this machine."""
    environ = {name: value for name, value in os.environ.items() if not name.lower().startswith("_condor_")}
    environ |= {"CONDOR_CONFIG": file, "_CONDOR_USER_CONFIG_FILE": ""}
    try:
        config = load(environ=environ)
    except ConfigError as error:
        return Findings([str(error)], [])
    # A role may run on another machine, or the file be one of several, so these are not sure.
    warnings = [*config.warnings(), *_misspelled(config), *_undefined(config)]
    errors = list(_mistyped(config))
    warnings += [] if errors else _of_roles(environ)
    return Findings(errors, list(dict.fromkeys(warnings)), wording.count(len(config.names()) - 1, "setting"))


def _mistyped(config: Config) -> Iterator[str]:
    readers: dict[str, Callable[[str], object]] = {
        "integer": config.size,
        "real": config.real,
        "boolean": config.boolean,
        "expression": config.expression,
    }
    for name in config.names():
        setting = SETTINGS.get(name.lower())
        try:
            readers.get(setting.type, config.get)(name) if setting else None
        except ConfigError as error:
            yield str(error)


def _of_roles(environ: dict[str, str]) -> Iterator[str]:
    for subsystem, read in _ROLES.items():
        try:
            config = load(subsystem, environ=environ)
            if subsystem in map(str.upper, config.words("DAEMON_LIST")):
                read(config)
                yield from config.notices
        except KunturError as error:
            yield f"{error} (so {subsystem} would not start on this machine)"


def _misspelled(config: Config) -> Iterator[str]:
    """A name that nothing refers to, and that is no setting, does nothing."""
    referred = set(re.findall(r"\w+", " ".join(config.values.values()).lower()))
    for name in config.names():
        bare = name.rpartition(".")[2].lower()
        if (
            bare not in referred
            and support_of(name) == "unknown"
            and (near := closest(bare, _PLAIN_NAMES, 0.85))
        ):
            yield f"{config.origin(name)}: {name} is not a setting. Did you mean {_PLAIN_NAMES[near]}?"


def _undefined(config: Config) -> Iterator[str]:
    known = _PLAIN_NAMES | {name.lower(): name for name in config.names()}
    for key, text in config.values.items():
        for name in re.findall(r"(?<!\$)\$\((\w+)\)", text):
            is_undefined = config.lookup(name.lower()) is None and support_of(name) == "unknown"
            if is_undefined and (near := closest(name, known.keys() - {key}, 0.85)):
                advice = f"$({name}) is not defined, and so is empty. Did you mean $({known[near]})?"
                yield f"{config.definitions[key].origin}: {advice}"
