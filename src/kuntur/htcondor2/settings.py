"""The configuration of this process."""

import os
import threading
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import suppress
from typing import Any

from kuntur.classad2.classes import USER_MAPS
from kuntur.config import Config, ConfigError, Origin, load
from kuntur.config.references import NAME
from kuntur.config.settings import SETTINGS
from kuntur.htcondor2.enums import SubsystemType
from kuntur.htcondor2.errors import HTCondorIOError, HTCondorValueError, translated

_PROGRAM = Origin("htcondor2.param")
_TYPED_READERS: dict[str, Callable[[Config, str], object]] = {
    "integer": Config.integer,
    "real": Config.real,
    "boolean": Config.boolean,
}


class Param(MutableMapping[str, Any]):
    """Expanded settings: text, or a number or boolean where the setting is one. Changes stay in memory."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._config: Config | None = None
        self._subsystem = "TOOL"

    @translated()
    def __getitem__(self, name: str) -> Any:
        config = current()
        text = config.get(_checked(name))
        if text is None:
            raise KeyError(name)
        setting = SETTINGS.get(name.lower())
        if setting and setting.type in _TYPED_READERS:
            with suppress(ConfigError):
                return _TYPED_READERS[setting.type](config, name)
        return text

    @translated()
    def __setitem__(self, name: str, value: str) -> None:
        if not isinstance(value, str):
            raise TypeError("value must be a string")
        if not NAME.fullmatch(_checked(name)):
            raise HTCondorValueError(f"{name!r} is not the name of a setting")
        with self._lock:
            config = self._loaded()
            config.define(config.winning_key(name.lower()) or name, value, _PROGRAM)

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self[name] = ""

    def __iter__(self) -> Iterator[str]:
        with translated():
            config = current()
            known = [setting.name for setting in SETTINGS.values() if "<" not in setting.name]
            names = {name.lower(): name for name in (*config.names(), *known)}
            return iter([name for _, name in sorted(names.items()) if config.get(name)])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _loaded(self) -> Config:
        return self._config or self._load(None)

    def _load(self, root_config_file: str | None, subsystem: str | None = None) -> Config:
        environ = {**os.environ, "CONDOR_CONFIG": root_config_file} if root_config_file else None
        with self._lock:
            self._subsystem = subsystem or self._subsystem
            self._config = config = load(self._subsystem, None, environ)
            _read_user_maps(config)
        return config


param = Param()
# A child that was forked while another thread held the lock would never get it.
os.register_at_fork(
    before=param._lock.acquire, after_in_parent=param._lock.release, after_in_child=param._lock.release
)


def current() -> Config:
    """A copy for one call, since a Config is not for several threads at once."""
    with param._lock:
        return param._loaded().copy()


@translated()
def reload_config(root_config_file: str | os.PathLike[str] | None = None) -> None:
    """Read the files and the environment again, dropping what was assigned to `param`."""
    param._load(None if root_config_file is None else os.fspath(root_config_file))


@translated()
def set_subsystem(name: str, daemon_type: SubsystemType = SubsystemType.Auto) -> None:
    """Read the configuration again, as the subsystem of that name sees it."""
    param._load(None, _checked(name))


@translated()
def reload_config_usermaps() -> None:
    """Give the ClassAd function userMap() the maps that the configuration names, and no others."""
    _read_user_maps(current())


@translated()
def load_a_config_usermap_file(name: str, filepath: str | os.PathLike[str]) -> None:
    """Add one map for userMap()."""
    from kuntur.config import Verbatim
    from kuntur.transform import load_user_maps

    current()  # or loading it later would drop this map
    config = Config("TOOL", None, {})
    config.define("TOOL_CLASSAD_USER_MAP_NAMES", name, _PROGRAM)
    config.define(f"CLASSAD_USER_MAPFILE_{name}", Verbatim(os.fspath(filepath)), _PROGRAM)
    maps = load_user_maps(config)
    if config.notices:
        raise HTCondorIOError(config.notices[0])
    USER_MAPS.update(maps)


def _read_user_maps(config: Config) -> None:
    maps = {}
    if config.is_set(f"{config.subsystem}_CLASSAD_USER_MAP_NAMES"):
        from kuntur.transform import load_user_maps

        maps = load_user_maps(config)
    USER_MAPS.update(maps)  # never empty meanwhile, since another thread may be evaluating
    for name in USER_MAPS.keys() - maps.keys():
        USER_MAPS.pop(name, None)


def _checked(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError("a name must be a string")
    return name
