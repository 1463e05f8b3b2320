"""Where a job is in its life."""

from enum import IntEnum, StrEnum


class JobStatus(IntEnum):
    """HTCondor's seven values."""

    IDLE = 1
    RUNNING = 2
    REMOVED = 3
    COMPLETED = 4
    HELD = 5
    TRANSFERRING_OUTPUT = 6
    SUSPENDED = 7


ACTIVE = (JobStatus.RUNNING, JobStatus.TRANSFERRING_OUTPUT, JobStatus.SUSPENDED)


class Universe(IntEnum):
    STANDARD = 1
    VANILLA = 5
    SCHEDULER = 7
    GRID = 9
    JAVA = 10
    PARALLEL = 11
    LOCAL = 12
    VM = 13


UNMATCHED_UNIVERSES = (Universe.SCHEDULER, Universe.LOCAL, Universe.GRID)
"""Their jobs need no slot of the pool."""


class Phase(StrEnum):
    """Exactly what a job is doing, which JobStatus is too coarse to say. It is the job's attribute Phase."""

    MATCHING = "waiting for a match"
    SCHEDULED = "waiting for its time"
    BACKING_OFF = "backing off"
    START_DELAY = "start delay"
    TO_BE_SENT = "waiting to be sent"
    UNAVAILABLE = "resource unavailable"
    QUEUED_ELSEWHERE = "queued elsewhere"
    STARTING = "starting"
    TRANSFER_QUEUE = "transfer queue"
    RECEIVING_INPUT = "receiving input"
    PULLING_IMAGE = "pulling an image"
    DEFERRED = "deferred"
    EXECUTING = "executing"
    SUSPENDED = "suspended"
    CHECKPOINTING = "checkpointing"
    STOPPING = "stopping"
    SENDING_OUTPUT = "sending output"
    DELIVERING = "delivering output"
    DISCONNECTED = "disconnected"
    HELD = "held"
    REMOVED = "removed"
    COMPLETED = "completed"


class Action(StrEnum):
    """What a user can ask to be done to jobs."""

    HOLD = "hold"
    RELEASE = "release"
    REMOVE = "remove"
    FORCE_REMOVE = "force_remove"
    TRANSFER_AND_REMOVE = "transfer_and_remove"
    SUSPEND = "suspend"
    CONTINUE = "continue"
    VACATE = "vacate"
    VACATE_FAST = "vacate_fast"


class ActionResult(StrEnum):
    SUCCESS = "success"
    NOT_FOUND = "not_found"
    BAD_STATUS = "bad_status"
    ALREADY_DONE = "already_done"
    DENIED = "denied"
