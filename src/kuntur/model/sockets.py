"""The Unix sockets at which a pool's processes are found."""

import os
import socket
from contextlib import suppress

_BACKLOG = 1024


def listen(path: str, for_everyone: bool = False) -> socket.socket:
    """Take over the path, which only the holder of its lock may do."""
    listener = socket.socket(socket.AF_UNIX)
    with suppress(FileNotFoundError):
        os.unlink(path)
    listener.bind(path)
    os.chmod(path, 0o666 if for_everyone else 0o600)
    listener.listen(_BACKLOG)
    return listener


def peer_uid(connected: socket.socket) -> int:
    return memoryview(connected.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)).cast("I")[1]


def is_listening(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(path)
        except OSError as error:
            return isinstance(error, BlockingIOError)  # its backlog is full
    return True
