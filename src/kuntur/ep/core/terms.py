"""An execution point's configuration, as its core is handed it."""

from typing import NamedTuple

from kuntur.classad import Expr, Stored, UserMap
from kuntur.ep.core.stock import Amounts, Assignment

Attributes = dict[str, Stored]


class Devices(NamedTuple):
    """A resource whose units have ids."""

    ids: tuple[str, ...]
    properties: dict[str, Attributes]
    """By id."""
    offline: frozenset[str]
    variables: dict[str, dict[str, str]]
    """Those that list a job's devices, each with how it spells their ids."""
    for_none: str
    """Their value for a job that has none. If it is empty, they are not set."""


class SlotPlan(NamedTuple):
    id: int
    type_id: int
    partitionable: bool
    amounts: Amounts
    attributes: Attributes
    """What this slot, and any cut from it, says otherwise than the machine."""
    devices: Assignment
    backfill: bool
    policy: Attributes
    """PREEMPT and its like, which the slot keeps to itself."""


class Terms(NamedTuple):
    name: str
    home: str
    """Equal for roles under one master."""
    home_address: str | None
    """The access point under the same master, if there is one."""
    local: bool
    """It runs that access point's local and scheduler universe jobs, and has no slots."""
    machine: Attributes
    totals: Amounts
    devices: dict[str, Devices]
    outside_gpu_memory_mb: int
    """A free GPU of which some program has more is passed over. Negative for never."""
    gpu_patience_s: int
    slots: tuple[SlotPlan, ...]
    watches_jobs: bool
    """Some slot's policy could suspend, preempt or kill a job."""
    watches_owner: bool
    """A policy reads the keyboard or the load."""
    draining_start: Expr | None
    latches: tuple[str, ...]
    """Attributes whose changes are timed."""
    shared_attributes: tuple[str, ...]
    """Those that each slot shows of all the others."""
    worklife_s: float | None
    worklife_shields: bool
    """The site chose the worklife, so a claim is not recalled within it."""
    whole_claim_s: int
    """For how long an access point may hold a whole partitionable slot; 0 if it may not."""
    poll_s: float
    first_report_s: float
    report_s: float
    job_attributes: tuple[str, ...]
    """Copied from a running job to its slot's ad."""
    wrapper: str
    """A program that every job is started through, or nothing."""
    environment: dict[str, str]
    """What a job has unless it says otherwise."""
    sets_home: bool
    """Whether a job that would have no HOME gets its scratch folder."""
    thread_variables: tuple[str, ...]
    renice: Stored
    keeps_history: bool
    user_maps: dict[str, UserMap]
    lists_parts: bool = True
    """Whether a partitionable slot has its Child lists. A simulation that reads none saves the work."""
