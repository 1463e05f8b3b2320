"""What a job would take out of a partitionable slot. All three roles must agree on it."""

import math
from collections.abc import Iterable

from kuntur.classad import Ad, Context, Scope, evaluate


def consumption(slot: Ad, job: Scope, context: Context) -> dict[str, int] | None:
    """The amount of each of the slot's MachineResources that the job needs; None if the slot has too little.

    A partitionable slot, and each dynamic slot cut from it, advertises what is left of a resource under the
    resource's name, and how a request for it is rounded as the expression Consumption<name>.
    """
    amounts = rounded_requests(slot, slot.text("MachineResources").split(), job, context)
    return amounts if amounts is not None and has_room(slot, amounts) else None


def has_room(slot: Ad, amounts: dict[str, int]) -> bool:
    return all(amount <= slot.integer(resource) for resource, amount in amounts.items())


def rounded_requests(
    slot: Scope, resources: Iterable[str], job: Scope, context: Context
) -> dict[str, int] | None:
    """Whatever the slot has left. None if one of them is no amount."""
    amounts = {}
    for resource in resources:
        wanted = evaluate(slot, f"Consumption{resource}", job, context)
        if not isinstance(wanted, int | float) or not 0 <= wanted < math.inf:
            return None
        amounts[resource] = math.ceil(wanted)
    return amounts
