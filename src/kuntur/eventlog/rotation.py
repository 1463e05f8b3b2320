"""Rotating the global event log, under the names that HTCondor gives its older parts."""

import os
from contextlib import suppress


def rotate_event_log(path: str, rotations: int) -> None:
    """Move the log aside, keeping `rotations` files: PATH.old if one, else PATH.1 (newest) to PATH.N."""
    names = [f"{path}.old"] if rotations == 1 else [f"{path}.{number}" for number in range(1, rotations + 1)]
    for newer, older in reversed(list(zip([path, *names], names, strict=False))):
        with suppress(FileNotFoundError):
            os.replace(newer, older)


def rotated_event_logs(path: str) -> list[str]:
    """The older parts of a log that exist, oldest first."""
    names: list[str] = []
    while os.path.exists(name := f"{path}.{len(names) + 1}"):
        names.append(name)
    if not names and os.path.exists(old := f"{path}.old"):
        return [old]
    return names[::-1]
