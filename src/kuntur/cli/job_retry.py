"""`kuntur job retry`"""

import json
import os
import re
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from kuntur.classad import Ad
from kuntur.cli.job_choice import Jobs, chosen, listed
from kuntur.cli.verbs import Json, Name
from kuntur.client import AccessPoint
from kuntur.client.job_facts import id_of
from kuntur.config import load
from kuntur.model import wording
from kuntur.model.errors import KunturError
from kuntur.submit import kinds, retry

_MORE = "A new request: a size such as 4GB, or a multiple of the old one such as 2x."


def retry_jobs(
    jobs: Jobs = None,
    memory: Annotated[str | None, typer.Option(metavar="SIZE", help=_MORE)] = None,
    disk: Annotated[str | None, typer.Option(metavar="SIZE", help=_MORE)] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be run again.")] = False,
    as_json: Json = False,
    name: Name = None,
) -> None:
    """Run again the jobs that failed or are held, and no others."""
    given = {"Memory": memory, "Disk": disk}
    growths = {resource: _growth(resource, text) for resource, text in given.items() if text is not None}
    access_point = AccessPoint(load(), name)
    ids = chosen(access_point, jobs)
    plan = retry.plan(access_point, ids)
    held, failed = list(map(id_of, plan.held)), list(map(id_of, plan.failed))
    for path in _edited_since([*plan.held, *plan.failed]):
        print(f"WARNING: {path} has changed, but only condor_submit reads it again", file=sys.stderr)
    released, cluster = held, None
    if failed and not dry_run:
        cluster, warnings = retry.resubmit(access_point, plan.failed, growths)
        for warning in warnings:
            print(f"WARNING: {warning}", file=sys.stderr)
    if held and not dry_run:
        released = retry.release(access_point, plan.held, growths)
    if as_json:
        done = {"released": released, "resubmitted": failed, "cluster": cluster}
        print(json.dumps(done | {"passed_over": plan.passed_over}, indent=2))
    else:
        _report(released, failed, cluster, dry_run)
        for obstacle, passed in plan.passed_over.items():
            print(f"Left {_listed(passed)} alone: {obstacle}.")
        if not (held or failed or plan.passed_over):
            print(f"Nothing to retry: no job of {' or '.join(ids)} has failed or is held.")
    if refused := sorted(set(held) - set(released)):
        raise KunturError(f"Could not release {_listed(refused)}: not yours, or no longer held")


def _edited_since(jobs: Sequence[Ad]) -> list[str]:
    """Submit files that are newer than their jobs. QDate is rounded down to a second."""
    dates = {os.path.join(ad.text("Iwd"), ad.text("JobSubmitFile")): ad.integer("QDate") for ad in jobs}
    return [
        path for path, date in dates.items() if os.path.isfile(path) and os.path.getmtime(path) >= date + 1
    ]


def _report(released: Sequence[str], failed: Sequence[str], cluster: int | None, is_dry_run: bool) -> None:
    if released:
        verb = "Would release" if is_dry_run else "Released"
        print(f"{verb} {wording.count(len(released), 'held job')}: {_listed(released)}")
    if failed:
        verb, where = ("Would submit", "") if is_dry_run else ("Submitted", f", as cluster {cluster}")
        print(f"{verb} {wording.count(len(failed), 'failed job')} again{where}: {_listed(failed)}")


def _listed(ids: Sequence[str]) -> str:
    procs: dict[int, list[int]] = {}
    for cluster, proc in (map(int, job.split(".")) for job in ids):
        procs.setdefault(cluster, []).append(proc)
    return listed(procs)


def _growth(resource: str, text: str) -> retry.Growth:
    if (factor := re.fullmatch(r"(?i)([0-9]{1,4}(?:\.[0-9]+)?)x", text)) and float(factor[1]):
        return retry.Growth(float(factor[1]), is_factor=True)
    kind = kinds.FIXED_MEBIBYTES if resource == "Memory" else kinds.FIXED_KIBIBYTES
    try:
        return retry.Growth(float(str(kind.convert(text))))
    except ValueError:
        wanted = f"--{resource.lower()} takes a size such as 4GB, or a multiple such as 2x"
        raise KunturError(f"{wanted}, not {text!r}") from None
