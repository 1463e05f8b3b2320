"""Pools that a program starts and stops for itself, each in a folder of its own."""

import atexit
import os
import subprocess
import textwrap
import time
from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

from kuntur.classad2 import ClassAd
from kuntur.client import personal
from kuntur.client.master import Master
from kuntur.config import Config, load
from kuntur.config.addresses import public_address
from kuntur.htcondor2.collector import Collector
from kuntur.htcondor2.errors import HTCondorIOError, HTCondorValueError, translated
from kuntur.htcondor2.schedd import Schedd
from kuntur.htcondor2.settings import reload_config
from kuntur.model.roles import DAEMONS

_POLL_SECONDS = 0.01
_GRACE_SECONDS = 10  # for running jobs, before they are killed
_STOP_SECONDS_MAX = 120


class PersonalPoolState(StrEnum):
    UNINITIALIZED = "UNINITIALIZED"
    INITIALIZED = "INITIALIZED"
    STARTING = "STARTING"
    READY = "READY"
    STOPPING = "STOPPING"
    STOPPED = "STOPPED"


class SetCondorConfig:
    """While it is set, CONDOR_CONFIG names this file, for this process and its children."""

    def __init__(self, config_file: str | os.PathLike[str]) -> None:
        self.config_file = Path(config_file)
        self._earlier: list[str | None] = []

    def set(self) -> None:
        self._earlier.append(os.environ.get("CONDOR_CONFIG"))
        self._switch(str(self.config_file))

    def unset(self) -> None:
        if self._earlier:
            self._switch(self._earlier.pop())

    def __enter__(self) -> Self:
        self.set()
        return self

    def __exit__(self, *_: object) -> None:
        self.unset()

    def _switch(self, path: str | None) -> None:
        if path is None:
            os.environ.pop("CONDOR_CONFIG", None)
        else:
            os.environ["CONDOR_CONFIG"] = path
        reload_config()


class PersonalPool:
    """A pool in `local_dir`, with the settings of `config` and then the text of `raw_config`.

    Unless detached, it stops when Python does. With `use_config` it is this process's pool until it stops.
    """

    def __init__(
        self,
        local_dir: str | os.PathLike[str] | None = None,
        config: Mapping[str, object] | None = None,
        raw_config: str | None = None,
        detach: bool = False,
        use_config: bool = True,
    ) -> None:
        self.local_dir = Path(local_dir or Path.home() / ".condor" / "personal").absolute()
        self.config_file = self.local_dir / "condor_config"
        self.state = PersonalPoolState.UNINITIALIZED
        self._settings, self._raw_config = dict(config or {}), raw_config or ""
        self._is_detached, self._becomes_default = detach, use_config
        self._as_default: SetCondorConfig | None = None
        if use_config:
            self.initialize()
            self._become_default()

    @classmethod
    def attach(cls, local_dir: str | os.PathLike[str] | None = None) -> Self:
        """A pool that is running already. Call `detach` unless it should stop when Python does."""
        pool = cls(local_dir, use_config=False)
        if not pool.config_file.exists() or not pool._master().status():
            raise HTCondorIOError(f"No pool is running in {pool.local_dir}")
        pool.state = PersonalPoolState.READY
        atexit.register(pool._end)
        return pool

    @translated()
    def initialize(self, overwrite_config: bool = True) -> Self:
        """Make the folder and write the configuration."""
        if self.config_file.exists() and not overwrite_config:
            raise HTCondorValueError(f"{self.config_file} exists already")
        self.local_dir.mkdir(0o700, parents=True, exist_ok=True)
        settings = {"LOCAL_DIR": str(self.local_dir).replace("$", "$(DOLLAR)"), **self._settings}
        lines = [
            *(f"{name} = {value}" for name, value in settings.items()),
            textwrap.dedent(self._raw_config),
        ]
        self.config_file.write_bytes(os.fsencode("\n".join(lines) + "\n"))
        self.state = PersonalPoolState.INITIALIZED
        return self

    @translated()
    def start(self) -> Self:
        """Returns once its slots and its queue answer."""
        if self.state is PersonalPoolState.UNINITIALIZED:
            self.initialize()
        self._become_default()
        self.state = PersonalPoolState.STARTING
        atexit.register(self._end)
        try:
            down = personal.start(self._config())["down"]
            if failures := [role["reason"] for role in down if role["state"] == "failed"]:
                raise HTCondorIOError("\n".join(failures))
        except BaseException:
            self.stop()
            raise
        self.state = PersonalPoolState.READY
        return self

    @translated()
    def stop(self) -> Self:
        """Running jobs go back to its queue."""
        atexit.unregister(self._end)
        self.state = PersonalPoolState.STOPPING
        try:
            self._shut_down()
        finally:
            if self._as_default:
                self._as_default.unset()
                self._as_default = None
        self.state = PersonalPoolState.STOPPED
        return self

    def detach(self) -> Self:
        """Let it outlive Python."""
        self._is_detached = True
        return self

    def use_config(self) -> SetCondorConfig:
        return SetCondorConfig(self.config_file)

    @property
    def collector(self) -> Collector:
        collector = Collector()
        collector._config = self._config()
        return collector

    @property
    def schedd(self) -> Schedd:
        return Schedd(ClassAd({"MyAddress": public_address(self._config(), "ap")}))

    def who(self) -> ClassAd:
        """Whether it is ready, and its processes. Empty if it is not running."""
        master = self._master()
        if (status := master.status()) is None:
            return ClassAd()
        pids = {role["name"]: role["pid"] for role in status["roles"]} | {"master": status["pid"]}
        ad = ClassAd({"IsReady": master.is_ready()})
        for daemon, role in (DAEMONS | {"MASTER": "master"}).items():
            if role in pids:
                ad.update({daemon: "Alive", f"{daemon}_PID": pids[role]})
        return ad

    def run_command(
        self,
        args: Sequence[object],
        stdout: Any = subprocess.PIPE,
        stderr: Any = subprocess.PIPE,
        universal_newlines: bool = True,
        **options: Any,
    ) -> subprocess.CompletedProcess[Any]:
        """subprocess.run, against this pool. Output that is caught as text loses its trailing blanks."""
        options["env"] = {**(options.get("env") or os.environ), "CONDOR_CONFIG": str(self.config_file)}
        words = [str(word) for word in args]
        done = subprocess.run(words, stdout=stdout, stderr=stderr, text=universal_newlines, **options)
        done.stdout, done.stderr = (
            said.rstrip() if isinstance(said, str) else said for said in (done.stdout, done.stderr)
        )
        return done

    @translated()
    def get_config_val(self, macro: str, default: str | None = None) -> str:
        if (value := self._config().get(macro) or default) is None:
            raise KeyError(macro)
        return value

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"PersonalPool(local_dir={self.local_dir}, state={self.state})"

    @translated()
    def _config(self) -> Config:
        return load(environ={**os.environ, "CONDOR_CONFIG": str(self.config_file)})

    def _master(self) -> Master:
        return Master(self._config())

    def _become_default(self) -> None:
        if self._becomes_default and not self._as_default:
            self._as_default = self.use_config()
            self._as_default.set()

    def _shut_down(self) -> None:
        if not self.config_file.exists() or not (master := self._master()).status():
            return
        for how, seconds in ("force-graceful", _GRACE_SECONDS), ("fast", _STOP_SECONDS_MAX):
            master.turn_off("master", how)  # type: ignore[arg-type]
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline:
                if not master.status():
                    return
                time.sleep(_POLL_SECONDS)
        raise HTCondorIOError(f"The pool in {self.local_dir} has not stopped: see its logs")

    def _end(self) -> None:
        if not self._is_detached:
            self.stop()
