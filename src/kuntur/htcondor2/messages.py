"""A program's own debugging messages, which go nowhere until they are enabled."""

import os
import sys
import time

from kuntur.htcondor2.enums import LogLevel
from kuntur.htcondor2.errors import HTCondorValueError, translated
from kuntur.htcondor2.settings import current

_STANDARD_ERROR = ""
_destinations: set[str] = set()


def enable_debug(flags: str | None = None) -> None:
    """Send messages of every level to standard error."""
    _destinations.add(_STANDARD_ERROR)


@translated()
def enable_log() -> None:
    """Append them to the file that TOOL_LOG names."""
    if not (path := current().text("TOOL_LOG")):
        raise HTCondorValueError("set TOOL_LOG to the file that messages should go to")
    _destinations.add(os.path.abspath(path))


def disable_debug() -> None:
    _destinations.clear()


@translated()
def log(level: LogLevel | int, message: str) -> None:
    line = f"{'' if level & LogLevel.NoHeader else time.strftime('%m/%d/%y %H:%M:%S ')}{message}\n"
    for path in list(_destinations):
        if path == _STANDARD_ERROR:
            sys.stderr.write(line)
            continue
        with open(path, "a", errors="backslashreplace") as file:
            file.write(line)
