"""What a job would take out of a partitionable slot. All three roles must agree on it."""

import math

from kuntur.classad import Ad, Context, Scope


def consumption(slot: Ad, job: Scope, context: Context) -> dict[str, int] | None:
    """The amount of each of the slot's MachineResources that the job needs; None if the slot has too little.

    A partitionable slot, and each dynamic slot cut from it, advertises what is left of a resource under the
    resource's name, and how a request for it is rounded as the expression Consumption<name>.
    """
    amounts = {}
    for resource in slot.text("MachineResources").split():
        wanted = slot.evaluate(f"Consumption{resource}", job, context)
        if not isinstance(wanted, int | float) or not 0 <= wanted <= slot.integer(resource):
            return None
        amounts[resource] = math.ceil(wanted)
    return amounts
