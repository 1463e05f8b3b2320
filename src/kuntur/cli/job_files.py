"""`kuntur job out`, `error` and `log`"""

import json
import os
import shutil
import sys
import time
from typing import Annotated

import typer

from kuntur.classad import Ad, ad_to_wire
from kuntur.cli.job_lookup import Job, SkipHistory, find_job
from kuntur.cli.verbs import Name
from kuntur.client import AccessPoint
from kuntur.client.job_facts import id_of
from kuntur.client.left_output import path_of
from kuntur.client.live_output import NOT_RUNNING, read_live
from kuntur.config import load
from kuntur.model.errors import KunturError, Refused
from kuntur.model.states import JobStatus

Follow = Annotated[
    bool, typer.Option("--follow", "-f", help="Wait for the job to start, and go on until it stops.")
]
RETRY_S = 0.25


def out(job: Job, follow: Follow = False, skip_history: SkipHistory = False, name: Name = None) -> None:
    """Print a job's standard output, also while it runs."""
    _print_stream(AccessPoint(load(), name), job, "stdout", follow, skip_history)


def error(job: Job, follow: Follow = False, skip_history: SkipHistory = False, name: Name = None) -> None:
    """Print a job's standard error, also while it runs."""
    _print_stream(AccessPoint(load(), name), job, "stderr", follow, skip_history)


def log(
    job: Job,
    as_json: Annotated[bool, typer.Option("--json", help="Print this job's events, as JSON.")] = False,
    skip_history: SkipHistory = False,
    name: Name = None,
) -> None:
    """Print a job's event log, which other jobs may share."""
    ad = find_job(AccessPoint(load(), name), job, skip_history)
    path = _path(ad, "log", ad.text("UserLog") or ad.text("DAGManNodesLog"))
    if not as_json:
        _print_file(path)
        return
    from kuntur.eventlog.codec import to_ad
    from kuntur.eventlog.reader import EventLogReader

    with EventLogReader(path) as reader:
        own = [event for event in reader.events() if f"{event.cluster}.{event.proc}" == id_of(ad)]
    print(json.dumps([ad_to_wire(to_ad(event)) for event in own], indent=2))


def _print_stream(access_point: AccessPoint, job: str, stream: str, follow: bool, skip_history: bool) -> None:
    attribute, command = ("Out", "output") if stream == "stdout" else ("Err", "error")
    while True:
        ad = find_job(access_point, job, skip_history)
        path, status = _path(ad, command, ad.text(attribute)), ad.integer("JobStatus")
        if status in (JobStatus.COMPLETED, JobStatus.REMOVED, JobStatus.HELD) or (
            status == JobStatus.IDLE and not follow
        ):
            break
        try:
            for piece in read_live(access_point, id_of(ad), stream, follow=follow):
                sys.stdout.buffer.write(piece)
                sys.stdout.buffer.flush()
            return
        except Refused as refusal:
            has_left = refusal.status == 404 and find_job(access_point, job).integer("JobStatus") != status
            if not has_left and not (follow and refusal.status == NOT_RUNNING):
                raise
        time.sleep(RETRY_S)
    if not os.path.exists(path) and not ad.integer("NumJobStarts"):
        raise KunturError(f"Job {id_of(ad)} has not started, so it has written nothing")
    _print_file(path)


def _path(ad: Ad, command: str, name: str) -> str:
    if name in ("", os.devnull):
        raise KunturError(f"Job {id_of(ad)} has no {command} file: its submit file had no `{command} = FILE`")
    return path_of(ad, name)


def _print_file(path: str) -> None:
    with open(path, "rb") as file:
        shutil.copyfileobj(file, sys.stdout.buffer)
