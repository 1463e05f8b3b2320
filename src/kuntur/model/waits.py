"""Why the central manager has found no slot for a job."""

from enum import StrEnum
from typing import NamedTuple


class Cause(StrEnum):
    NO_SLOTS = "no_slots"
    NO_NEGOTIATOR = "no_negotiator"
    TOO_LARGE = "too_large"
    REQUIREMENTS = "requirements"
    RULED_OUT = "ruled_out"
    TURNED_DOWN = "turned_down"
    TOO_COSTLY = "too_costly"
    CEILING = "ceiling"
    QUOTA = "quota"
    CONCURRENCY_LIMIT = "concurrency_limit"
    BUSY = "busy"
    OTHERS_OWED = "others_owed"
    DRAINING_FOR_IT = "draining_for_it"
    DRAINING_FOR_ANOTHER = "draining_for_another"
    PREEMPTING = "preempting"
    TOO_FEW_SLOTS = "too_few_slots"
    TOO_FEW_FREE = "too_few_free"
    GATHERING = "gathering"


class Wait(NamedTuple):
    cause: Cause
    text: str
    """For the job's owner, to follow "it waits because"."""
    facts: dict[str, str | float]
    """The names and numbers behind the text. docs/troubleshooting.md lists them for each cause."""
