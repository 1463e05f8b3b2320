"""Steering a DAG that is under way, by the id of its DAGMan job. Mistakes raise KunturError."""

import os
from collections.abc import Sequence

from kuntur.classad import Ad
from kuntur.client import AccessPoint, Selection
from kuntur.dagman.files import Paths, replace
from kuntur.dagman.options import Options
from kuntur.dagman.overview import files_of, find_dagman, is_over
from kuntur.dagman.own_job import THROTTLE_ATTRIBUTES
from kuntur.model.errors import KunturError


def halt(access_point: AccessPoint, job_id: str, reason: str = "") -> None:
    replace(_halt_file(access_point, job_id), [reason, "\n"])


def resume(access_point: AccessPoint, job_id: str) -> None:
    try:
        os.remove(_halt_file(access_point, job_id))
    except FileNotFoundError:
        raise KunturError(f"DAG {job_id} is not halted") from None


def throttle(access_point: AccessPoint, job_id: str, limits: Sequence[int | None]) -> dict[str, int]:
    """`limits` are in the order of Throttles, and None keeps one. Returns the attributes that were set."""
    pairs = zip(THROTTLE_ATTRIBUTES, limits, strict=True)
    changes = {name: limit for name, limit in pairs if limit is not None}
    if not changes or min(changes.values()) < 0:
        raise KunturError("Give at least one limit, and none below 0")
    _unfinished(access_point, job_id)
    access_point.edit(Selection([job_id]), changes)
    return changes


def _unfinished(access_point: AccessPoint, job_id: str) -> Ad:
    ad = find_dagman(access_point, job_id)
    if is_over(ad):
        raise KunturError(f"DAG {job_id} has ended. Submit it again to go on from its rescue file")
    return ad


def _halt_file(access_point: AccessPoint, job_id: str) -> str:
    ad = _unfinished(access_point, job_id)
    paths = Paths(files_of(ad), Options(), ad.text("Iwd"))
    return paths.whole(paths.halt)
