"""Steering a DAG that is under way, by the id of its DAGMan job. Mistakes raise KunturError."""

import os
from collections.abc import Mapping

from kuntur.classad import Ad
from kuntur.client import AccessPoint, Selection
from kuntur.dagman.files import Paths, replace
from kuntur.dagman.options import Options
from kuntur.dagman.overview import files_of, find_dagman, is_over
from kuntur.dagman.own_job import THROTTLE_ATTRIBUTES
from kuntur.model.errors import KunturError

THROTTLES = ("nodes", "idle", "pre", "post", "hold", "submissions")


def halt(access_point: AccessPoint, job_id: str, reason: str = "") -> None:
    replace(_halt_file(access_point, job_id), [reason, "\n"])


def resume(access_point: AccessPoint, job_id: str) -> None:
    try:
        os.remove(_halt_file(access_point, job_id))
    except FileNotFoundError:
        raise KunturError(f"DAG {job_id} is not halted") from None


def throttle(access_point: AccessPoint, job_id: str, limits: Mapping[str, int]) -> dict[str, int]:
    """`limits` are named as in THROTTLES. Returns the attributes that were set."""
    attributes = dict(zip(THROTTLES, THROTTLE_ATTRIBUTES, strict=True))
    changes = {attributes[name]: limit for name, limit in limits.items()}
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
