"""Finding the one job that a verb is about."""

from typing import Annotated

import typer

from kuntur.classad import Ad
from kuntur.cli.condor.selecting import job_id_of
from kuntur.client import AccessPoint
from kuntur.model.errors import KunturError

Job = Annotated[
    str, typer.Argument(metavar="JOB", help="Its id, as 12.3. A cluster stands for its first job.")
]
SkipHistory = Annotated[bool, typer.Option("--skip-history", help="Look only in the queue.")]


def find_job(access_point: AccessPoint, word: str, skip_history: bool = False) -> Ad:
    ad = access_point.find(str(job_id_of(word)), in_history=not skip_history)
    if ad is None:
        raise KunturError(f"No job found for ID {word}")
    return ad
