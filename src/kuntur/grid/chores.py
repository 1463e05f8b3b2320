"""What a user's file agent does in other batch systems, as that user. Each is safe to repeat."""

from kuntur.grid.access_points import OtherAccessPoint
from kuntur.grid.batch import BatchSystem
from kuntur.grid.hosts import Host
from kuntur.grid.htcondor import HTCondor
from kuntur.grid.slurm import Slurm
from kuntur.grid.terms import Orders, Place, Resource, Sighting, Trouble, TroubleError
from kuntur.model.holds import HoldCode
from kuntur.model.transfers import Move
from kuntur.transfer.chores.outputs import staging_for
from kuntur.transfer.plan import Plan

_ADAPTERS = {"slurm": Slurm(), "condor": HTCondor(), "ssh": Host()}


def survey(place: Place, prefix: str, orders: Orders) -> tuple[dict[str, Sighting], Trouble | None]:
    """Carry out the orders, and then find every task whose tag starts with the prefix."""
    try:
        return _system(place).survey(prefix, orders), None
    except TroubleError as error:
        return {}, error.trouble


def submit(place: Place, tag: str, plan: Plan) -> tuple[str, Trouble | None]:
    """Returns the system's id for the task."""
    try:
        return _system(place).submit(tag, plan), None
    except TroubleError as error:
        return "", error.trouble


def collect(place: Place, tag: str, plan: Plan, spool: str) -> tuple[list[Move], Trouble | None]:
    """Stage the output. If the job is at fault, what did arrive is staged all the same."""
    staging = staging_for(plan, spool, tag)
    try:
        fault = _system(place).collect(tag, plan, staging)
    except TroubleError as error:
        staging.drop_all()
        return [], error.trouble
    staging.sync()
    if fault is None:
        return staging.moves, None
    words = f"Transfer output files failure. Details: {fault.detail}"
    return staging.moves, Trouble(words, hold_code=HoldCode.TransferOutputError, hold_subcode=fault.errno)


def _system(place: Place) -> BatchSystem | OtherAccessPoint:
    resource = Resource.parse(place.resource)
    if resource.system == "kuntur":
        return OtherAccessPoint(resource)
    return BatchSystem(place, _ADAPTERS[resource.system], is_near=resource == ("slurm", "", ""))
