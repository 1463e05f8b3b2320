"""The pool's machines, and one machine's slots and GPUs."""

import re
from collections.abc import Iterator
from typing import Any

from kuntur.classad import Ad, quote
from kuntur.model.errors import Refused
from kuntur.web.inventory import all_machines, machines_of, together
from kuntur.web.visit import View, Visit

PAGE_MACHINES = 100


def show_all(visit: Visit) -> View:
    machines, words, start = (
        all_machines(visit.pool.manager),
        visit.text("q").lower().split(),
        visit.number("start"),
    )
    found = [
        each
        for each in machines
        if all(word in f"{each.name} {each.state} {each.gpu_model}".lower() for word in words)
    ]
    shown = {
        "count": len(found),
        "whole": together(found),
        "machines": found[start : start + PAGE_MACHINES],
        "start": start,
        "page_machines": PAGE_MACHINES,
    }
    return View("machines.html", shown)


def show(visit: Visit) -> View:
    of_it = f"substr(Name, size(splitSlotName(Name)[0]) + 1) =?= {quote(visit.subject)}"
    slots = sorted(
        visit.pool.manager.query(["Machine"], of_it).ads(),
        key=lambda slot: (slot.integer("SlotID"), slot.integer("DSlotId")),
    )
    if not (machines := machines_of(slots)):
        raise Refused(f"The pool has no machine {visit.subject}.", 404)
    return View("machine.html", {"machine": machines[0], "slots": slots, "gpus": list(_gpus(slots))})


def _gpus(slots: list[Ad]) -> Iterator[dict[str, Any]]:
    holders: dict[str, list[Ad]] = {}
    for slot in slots:
        for device in dict.fromkeys(filter(None, slot.text("AssignedGPUs").split(","))):
            holders.setdefault(device, []).extend([slot] * ("JobId" in slot))
    for device, users in holders.items():
        described = slots[0].evaluate("GPUs_" + re.sub(r"(?a)\W", "_", device))
        yield {"id": device, "ad": described if isinstance(described, Ad) else Ad(), "slots": users}
