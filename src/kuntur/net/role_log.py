"""A role's log file. The master keeps one too, so this needs only the standard library."""

import os
import re
import stat
import time
from contextlib import suppress
from typing import NamedTuple

from kuntur.config import Config
from kuntur.eventlog.rotation import rotate_event_log

_SETTINGS = {
    "master": "MASTER_LOG",
    "ap": "SCHEDD_LOG",
    "cm": "COLLECTOR_LOG",
    "ep": "STARTD_LOG",
    "adstash": "ADSTASH_LOG",
}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_SPAN = re.compile(
    r"(?ai)([0-9]{1,9})\s*(s|secs?|seconds?|(?-i:m)|mins?|minutes?|h|hrs?|hours?|d|days?|w|wks?|weeks?)"
)
_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}
ROTATIONS_MAX = 1000


class Rotation(NamedTuple):
    """When a log is set aside: at a size, or when a new period begins. With neither, never."""

    bytes_max: int
    period_s: int
    kept: int

    @classmethod
    def read(cls, config: Config, log: str = "DEFAULT_LOG") -> "Rotation":
        limit, count = (
            f"{prefix}_{log if config.is_set(f'{prefix}_{log}') else 'DEFAULT_LOG'}"
            for prefix in ("MAX", "MAX_NUM")
        )
        kept = config.integer(count)
        if not 0 <= kept <= ROTATIONS_MAX:
            raise config.error(count, f"must be between 0 and {ROTATIONS_MAX}")
        if span := _SPAN.fullmatch(config.text(limit)):
            return cls(0, int(span[1]) * _SECONDS[span[2][0].lower()], max(1, kept))
        return cls(config.size(limit), 0, max(1, kept))

    def apply(self, path: str) -> None:
        with suppress(OSError):
            found, now = os.lstat(path), time.time()
            is_full = 0 < self.bytes_max <= found.st_size
            is_old = self.period_s and self._period(found.st_mtime) != self._period(now)
            if stat.S_ISREG(found.st_mode) and found.st_size and (is_full or is_old):
                rotate_event_log(path, self.kept)

    def _period(self, moment: float) -> float:
        return (moment + time.localtime(moment).tm_gmtoff) // self.period_s


class RoleLog:
    """It follows its path, so another program may move the file away. What cannot be written is lost."""

    def __init__(self, config: Config, role: str, mode: int = 0o644) -> None:
        setting = _SETTINGS.get(role)
        self.path = (setting and config.text(setting)) or os.path.join(config.text("LOG"), f"{role}.log")
        self._rotation = Rotation.read(config, setting or "DEFAULT_LOG")
        self._mode = mode
        if not os.path.isabs(self.path):
            raise config.error(setting or "LOG", "must be an absolute path (SYSLOG is not supported)")
        try:
            self._descriptor = self._open()
        except OSError as error:
            complaint = f"leads to {self.path}, which cannot be written: {error.strerror}"
            raise config.error(setting or "LOG", complaint) from None
        for name in config.names() if role == "cm" else ():
            if name.lower().endswith("negotiator_log") and config.text(name) not in ("", self.path):
                config.notices.append(
                    str(config.error(name, "has no effect: negotiators write COLLECTOR_LOG"))
                )

    def __del__(self) -> None:
        if hasattr(self, "_descriptor"):
            os.close(self._descriptor)

    def write(self, text: str) -> None:
        """Further lines are indented, so that only an entry starts with a time."""
        now = time.time()
        when = f"{time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(now))}.{int(now % 1 * 1000):03}"
        entry = "\n    ".join(text.splitlines())
        self._rotation.apply(self.path)
        with suppress(OSError):  # with no descriptor to spare, the old one still serves
            descriptor = self._open()
            os.dup2(descriptor, self._descriptor, inheritable=False)
            os.close(descriptor)
        with suppress(OSError):
            os.write(self._descriptor, f"{when} {entry}\n".encode(errors="backslashreplace"))

    def _open(self) -> int:
        return os.dup(_STREAMS[self.path]) if self.path in _STREAMS else append_to(self.path, self._mode)


def append_to(path: str, mode: int = 0o600) -> int:
    """Root shares its folder of logs with the roles, so it follows no link there."""
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW, mode)
