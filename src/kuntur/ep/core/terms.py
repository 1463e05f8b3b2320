"""An execution point's configuration, as its core is handed it."""

from typing import NamedTuple

from kuntur.classad import Stored, UserMap

Amounts = dict[str, int]
"""By resource: Cpus, Memory in MB and Disk in KB."""


class SlotPlan(NamedTuple):
    id: int
    type_id: int
    partitionable: bool
    amounts: Amounts
    attributes: dict[str, Stored]
    """What this slot, and any cut from it, says otherwise than the machine."""


class Terms(NamedTuple):
    name: str
    home: str
    """Equal for roles under one master."""
    home_address: str | None
    """The access point under the same master, if there is one."""
    local: bool
    """It runs that access point's local and scheduler universe jobs, and has no slots."""
    machine: dict[str, Stored]
    slots: tuple[SlotPlan, ...]
    worklife_s: float | None
    worklife_shields: bool
    """The site chose the worklife, so a claim is not recalled within it."""
    poll_s: float
    first_report_s: float
    report_s: float
    job_attributes: tuple[str, ...]
    """Copied from a running job to its slot's ad."""
    environment: dict[str, str]
    """What a job has unless it says otherwise."""
    sets_home: bool
    """Whether a job that would have no HOME gets its scratch folder."""
    thread_variables: tuple[str, ...]
    renice: Stored
    keeps_history: bool
    user_maps: dict[str, UserMap]
