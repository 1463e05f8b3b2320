"""`kuntur job submit`"""

import json
from typing import Annotated

import typer

from kuntur.classad import quote
from kuntur.cli.condor.submitting import BY_JOB_SUBMIT, Submitter
from kuntur.cli.verbs import Json, Name
from kuntur.client import AccessPoint
from kuntur.config import load
from kuntur.config.lines import read_input


def submit(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A submit file, or - for standard input.")],
    as_json: Json = False,
    name: Name = None,
    annex: Annotated[
        str | None, typer.Option("--annex-name", metavar="NAME", help="Run them only on this annex.")
    ] = None,
) -> None:
    """Queue the jobs of a submit file."""
    text, config = read_input(file), load("SUBMIT")
    submitter = Submitter(config, AccessPoint(config, name), BY_JOB_SUBMIT)
    submission = submitter.begin("" if file == "-" else file)
    appended = [f"MY.TargetAnnexName = {quote(annex)}"] if annex else []
    submission.read(text, "standard input" if file == "-" else file, appended)
    submitter.send(submission)
    if as_json:
        print(json.dumps([{"cluster": each.number, "jobs": each.count} for each in submission.clusters]))
        return
    for number, count in ((each.number, each.count) for each in submission.clusters):
        print(
            f"Job {number} was submitted."
            if count == 1
            else f"Jobs {number}.0 to {number}.{count - 1} were submitted."
        )
    if not submission.clusters:
        print("No job was submitted: the queue statement makes none.")
