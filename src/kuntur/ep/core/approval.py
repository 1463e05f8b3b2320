"""A slot's yes to one job, which also holds for the next if nothing that it rested on differs."""

from typing import NamedTuple

from kuntur.classad import CLOCK, Ad, Context, Stored, accepts
from kuntur.classad.context import Recorder


class Approval(NamedTuple):
    slot: Ad | None
    """None if it rested on the time or on chance, and so covers no other job."""
    read: dict[str, Stored | None]

    def covers(self, slot: Ad, job: Ad) -> bool:
        return slot is self.slot and all(job.lookup(key) is value for key, value in self.read.items())


def approve(slot: Ad, job: Ad, context: Context) -> Approval | None:
    of_slot: set[str] = set()
    of_job: set[str] = set()
    context.reads = of_slot
    accepted = accepts(slot, Recorder(job, of_job), context)
    context.reads = None
    if not accepted:
        return None
    return Approval(None if CLOCK in of_slot else slot, {key: job.lookup(key) for key in of_job})
