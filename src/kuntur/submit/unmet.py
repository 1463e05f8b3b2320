"""What a submission asks for that no slot of the pool has."""

from collections.abc import Iterator, Sequence

from kuntur.classad import Ad, accepts
from kuntur.client import CentralManager, analysis, mismatch
from kuntur.config import Config
from kuntur.model.errors import KunturError
from kuntur.model.states import UNMATCHED_UNIVERSES
from kuntur.submit.submission import Submission

KINDS_MAX = 20
JOBS_MAX = 1000
PATIENCE_S = 5


def unmet_requests(submission: Submission, slots: Sequence[Ad], of_requirements: bool = True) -> list[str]:
    """`slots` are empty. The jobs are as submitted, before any transform of the access point's."""
    if not slots or not submission.clusters:
        return []
    doubts, found = submission.doubts(), dict[str, str]()
    for job in _kinds(submission):
        excesses = list(mismatch.excesses(job, slots))
        for resource, wanted, largest in excesses:
            advice = [mismatch.shortfall(resource, wanted, largest), mismatch.unit_hint(resource, wanted)]
            command = f"request_{resource.lower()}"
            found.setdefault(command, doubts.at(command, "; ".join(filter(None, advice))))
        is_unmet = of_requirements and not excesses and not any(accepts(job, slot) for slot in slots)
        if is_unmet and (said := mismatch.describe(analysis.examine(job, slots), job, slots)):
            found.setdefault("requirements", doubts.at("requirements", ". ".join(said)))
    return list(found.values())


def surely_unmet(submission: Submission, config: Config) -> list[str]:
    """For jobs that are in the queue already, so that nothing here may fail."""
    try:
        manager = CentralManager(config)
        manager.connection.silence_max_s = PATIENCE_S
        slots = mismatch.empty_slots(manager) if mismatch.cannot_grow(config) else []
    except KunturError:
        return []
    return unmet_requests(submission, slots, of_requirements=False)


def _kinds(submission: Submission) -> Iterator[Ad]:
    seen = set[tuple[object, ...]]()
    for cluster in submission.clusters:
        for proc, changes in enumerate(cluster.jobs[:JOBS_MAX] or [{}]):
            own = {name: value for name, value in changes.items() if value is not None}
            key = cluster.number, *(item for item in own.items() if item[0].lower().startswith("requ"))
            job = Ad([*own.items(), ("ProcId", proc)], cluster.ad)
            is_matched = job.integer("JobUniverse") not in UNMATCHED_UNIVERSES
            if is_matched and key not in seen and len(seen) < KINDS_MAX:
                seen.add(key)
                yield job
