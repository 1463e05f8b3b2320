"""Preparing this machine for a pool of several: its account, its folders and its configuration."""

import importlib.util
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from kuntur.config import Config, load, read_text
from kuntur.config.detected import SYSTEM_STATE, personal_home
from kuntur.config.loading import SYSTEM_FILES
from kuntur.master.account import Account, find_account
from kuntur.model.errors import KunturError
from kuntur.model.service import SERVICE_ACCOUNTS

_POOL_FILE = "pool.config"
_INCLUDE = f"include ifexist : $(LOCAL_DIR)/{_POOL_FILE}"
_NOBODY = 65534
_COMMAND_S = 60


class Settling:
    """What is particular to this host goes in LOCAL_DIR, since hosts may share the main file's home.

    Nothing is changed before `write`, but for making the service account.
    """

    def __init__(self, is_shared: bool) -> None:
        self.config = config = load("MASTER")
        self.account: Account | None = None
        self._head = ""
        self._local = config.text("LOCAL_DIR")
        if config.source == "environment":
            self._main = config.environ["CONDOR_CONFIG"]
        elif is_shared and not config.environ.get("KUNTUR_HOME"):
            self._main = SYSTEM_FILES[0]
            if not os.path.exists(self._main):
                self._local = SYSTEM_STATE
                self._head = "LOCAL_CONFIG_DIR = $(CONFIG_ROOT)/config.d\n"
        elif config.source == "system":
            raise KunturError(
                f"{config.files[0]} configures this machine: set KUNTUR_HOME to have your own pool"
            )
        else:
            self._main = os.path.join(personal_home(config.environ), "condor_config")
        if self._main == "ONLY_ENV" or self._main.endswith("|"):
            raise KunturError("CONDOR_CONFIG must name a file, for the pool's settings to be added to")
        self.pool_file = os.path.join(self._local, _POOL_FILE)
        self._before = read_text(self.pool_file) if os.path.exists(self.pool_file) else None
        self._wrote_main = False
        if is_shared:
            _check_readable([self._main, self._local], must_exist=False)
            _check_readable(_installation(), must_exist=True)
            self.account = find_account(config) or _make_account(config)

    def write(self, settings: Mapping[str, object]) -> Config:
        """Add to what was written before, and return the new configuration."""
        mask = os.umask(0o022 if self.account else 0o077)
        try:
            for folder in (os.path.dirname(os.path.abspath(self._main)), self._local):
                os.makedirs(folder, exist_ok=True)
            if _INCLUDE not in (read_text(self._main) if os.path.exists(self._main) else ""):
                with open(self._main, "a") as file:
                    file.write(f"{self._head}\n# The pool that this machine is in.\n{_INCLUDE}\n")
                self._wrote_main = True
            lines = [f"{name} = {value}\n" for name, value in (self._as_shared() | dict(settings)).items()]
            with open(self.pool_file, "w") as file:
                file.write("".join([self._before or "# Written by `kuntur pool init` or `join`.\n", *lines]))
        finally:
            os.umask(mask)
        return load("MASTER")

    def undo(self) -> None:
        if self._before is not None:
            with open(self.pool_file, "w") as file:
                file.write(self._before)
            return
        with suppress(FileNotFoundError):
            os.unlink(self.pool_file)
        if self._head and self._wrote_main:
            os.unlink(self._main)

    def _as_shared(self) -> dict[str, object]:
        if not self.account or self._before is not None:
            return {}
        # Root's personal pool may have been here.
        for name in ("spool", "log", "lock"):
            self.hand_over(os.path.join(self._local, name))
        os.chmod(self._local, 0o755)
        return {"CONDOR_IDS": f"{self.account.uid}.{self.account.gid}"}

    def hand_over(self, folder: str) -> None:
        """Give the service account a folder that has only ever been root's."""
        for _, _, files, opened in os.fwalk(folder) if self.account and os.path.isdir(folder) else ():
            assert self.account
            os.fchown(opened, *self.account)
            for name in files:
                os.chown(name, *self.account, dir_fd=opened, follow_symlinks=False)


def free_port(interface: str | None, wanted: int, or_any: bool = False) -> int:
    """Raises KunturError if a role could not listen there."""
    family = socket.AF_INET6 if ":" in (interface or "") else socket.AF_INET
    try:
        with socket.create_server((interface or "", wanted), family=family) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        if or_any:
            return free_port(interface, 0)
        why = os.strerror(getattr(error, "errno", None) or 0)
        raise KunturError(f"Cannot listen at {interface or '*'}:{wanted}: {why}") from None


def _installation() -> list[str]:
    packages = (importlib.util.find_spec(name) for name in ("kuntur", "aiohttp", "cryptography", "os"))
    files = [found.origin for found in packages if found and found.origin and os.path.isabs(found.origin)]
    return [sys.executable, os.__file__, *files]


def _check_readable(paths: list[str], must_exist: bool) -> None:
    """Of a path that is still to be made, the nearest folder that is there must let others through."""
    tests = []
    for path in map(os.path.abspath, paths):
        while not must_exist and not os.path.exists(path):
            path = os.path.dirname(path)
        tests += ["-x" if os.path.isdir(path) else "-r", path]
    script = 'while [ $# -gt 0 ]; do [ "$1" "$2" ] || { printf %s "$2"; exit; }; shift 2; done'
    as_nobody: dict[str, Any] = {"user": _NOBODY, "group": _NOBODY, "extra_groups": [], "cwd": "/"}
    closed = subprocess.check_output(
        ["/bin/sh", "-c", script, "sh", *tests], text=True, timeout=_COMMAND_S, **as_nobody
    )
    if closed:
        advice = "install Kuntur and its Python under /opt" if must_exist else "open it to them"
        raise KunturError(f"Other accounts cannot read {closed}, which a shared pool needs: {advice}")


def _make_account(config: Config) -> Account:
    useradd = shutil.which("useradd", path="/usr/sbin:/sbin:/usr/bin") or "useradd"
    options = [
        "--system",
        "--user-group",
        "--no-create-home",
        "--home-dir",
        "/nonexistent",
        "--shell",
        "/bin/false",
    ]
    made = subprocess.run(
        [useradd, *options, SERVICE_ACCOUNTS[0]], capture_output=True, text=True, timeout=_COMMAND_S
    )
    if account := find_account(config):
        return account
    raise KunturError(f"Cannot make the account {SERVICE_ACCOUNTS[0]}: {made.stderr.strip()}")
