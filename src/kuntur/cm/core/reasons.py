"""Saying why a shape has no slot."""

from collections import Counter
from functools import partial

from kuntur.classad import Ad, Context, Expr, accepts, truth
from kuntur.cm.core.negotiator import Looks, needs
from kuntur.cm.core.requests import Request
from kuntur.cm.core.slots import Slot
from kuntur.model.pacing import SLICE_STEPS

_UNITS = {"Memory": " MB", "Disk": " KB"}


def why_waiting(request: Request, slots: list[Slot], looks: Looks) -> str:
    """Each slot is judged as if it were empty, so that being busy is told apart from being unsuitable."""
    job, context = request.job, looks.context
    empty = [(slot, slot.when_empty()) for slot in slots if slot.ad.lookup("dynamicslot") is not True]
    if not empty:
        return "the pool has no slots"
    suitable = [
        slot for slot, ad in empty if looks.take(request, partial(needs, job, slot, ad, context)) is not None
    ]
    if request.is_too_costly:
        return (
            f"holding it against one slot takes more than {SLICE_STEPS:,} steps of evaluation, so it is not"
            " matched: simplify its Requirements and Rank"
        )
    if suitable and all(slot.name in request.shunned for slot in suitable):
        return (
            f"{suitable[0].name} matches, but then turns it down: its Requirements must also hold of the part"
            " of a slot that it asks for"
        )
    if suitable:
        return f"every slot that suits it is busy ({len(suitable)} of {len(empty)} would)"
    ads = [ad for _, ad in empty]
    return _too_large(job, ads, context) or _unmet_clause(job, ads, context) or _mixed(job, ads, context)


def _too_large(job: Ad, ads: list[Ad], context: Context) -> str:
    for resource in dict.fromkeys(name for ad in ads for name in ad.text("MachineResources").split()):
        wanted = job.evaluate(f"Request{resource}", ads[0], context)
        largest, unit = max(ad.integer(resource) for ad in ads), _UNITS.get(resource, "")
        if isinstance(wanted, int | float) and wanted > largest:
            asked = f"its request_{resource.lower()} is {wanted:.0f}{unit}"
            return f"{asked}, and the largest slot has {largest}{unit}"
    return ""


def _unmet_clause(job: Ad, ads: list[Ad], context: Context) -> str:
    requirements = job.lookup("requirements")
    for clause in requirements.clauses("&&") if isinstance(requirements, Expr) else []:
        if not any(truth(clause.evaluate(job, ad, context)) for ad in ads):
            return f"no slot meets this part of its Requirements: {clause}"
    return ""


def _mixed(job: Ad, ads: list[Ad], context: Context) -> str:
    causes = Counter(
        "its Requirements rule out" if not accepts(job, ad, context) else "their own START or size rules out"
        for ad in ads
    )
    return f"of {len(ads)} slots, " + " and ".join(f"{cause} {count}" for cause, count in causes.items())
