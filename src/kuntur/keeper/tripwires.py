"""Has the kernel kill each job's process group the moment the keeper dies, whoever else is dead too.

When one end of a pipe closes, the kernel signals the owner of the other end. The keeper holds both
ends of a pipe for each job, with the job as their owner and SIGKILL as the signal.
"""

import fcntl
import os
import resource
import signal

Tripwire = tuple[int, int]


class Tripwires:
    def __init__(self) -> None:
        self._spare: list[Tripwire] = []
        self._allowance = resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 3

    def arm(self, group: int) -> Tripwire | None:
        """None when descriptors are short: then the master or the next keeper ends that job."""
        if not self._spare:
            if not self._allowance:
                return None
            self._allowance -= 1
            self._spare.append(os.pipe())
            for end in self._spare[0]:
                fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
                fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)
        wire = self._spare.pop()
        try:
            for end in wire:
                fcntl.fcntl(end, fcntl.F_SETOWN, -group)
        except ProcessLookupError:
            self._spare.append(wire)
            return None
        return wire

    def release(self, wire: Tripwire) -> None:
        # It needs no disarming: the kernel holds on to the group itself, not to a number that may be reused.
        self._spare.append(wire)
