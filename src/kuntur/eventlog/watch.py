"""Sleeping until a file changes."""

import ctypes
import os
import select

# IN_MODIFY, IN_ATTRIB (which tells of an unlink), IN_DELETE_SELF and IN_MOVE_SELF.
_CHANGES = 0x2 | 0x4 | 0x400 | 0x800


class FileWatch:
    """Wakes at once by inotify. That misses other machines' writes to a network file system, and a user
    can run out of watches, so no wait lasts long: each one that sees nothing doubles the next, up to a limit.
    """

    POLL_SECONDS_MIN = 0.01
    POLL_SECONDS_MAX = 0.5

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None)
        self._inotify: int = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._watch = -1
        self._poll = select.poll()
        self._poll_seconds = self.POLL_SECONDS_MIN
        if self._inotify >= 0:
            self._poll.register(self._inotify, select.POLLIN)

    def follow(self, path: str) -> None:
        """Watch the file that now has this name, in place of any other."""
        self._libc.inotify_rm_watch(self._inotify, self._watch)
        self._watch = self._libc.inotify_add_watch(self._inotify, os.fsencode(path), _CHANGES)

    def wait(self, seconds: float) -> None:
        """Return when the file may have changed, and after `seconds` at the latest."""
        if self._poll.poll(1000 * max(0, min(seconds, self._poll_seconds))):
            os.read(self._inotify, 65536)
            self._poll_seconds = self.POLL_SECONDS_MIN
        else:
            self._poll_seconds = min(2 * self._poll_seconds, self.POLL_SECONDS_MAX)

    def close(self) -> None:
        if self._inotify >= 0:
            os.close(self._inotify)
