"""condor_run: run a shell command as a job, and wait for it."""

import os
import shutil
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from kuntur.classad import quote
from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError
from kuntur.cli.condor.submitting import Submitter
from kuntur.client import AccessPoint, Selection
from kuntur.config import load
from kuntur.eventlog import Event, EventType
from kuntur.eventlog.reader import EventLogReader
from kuntur.model.errors import KunturError
from kuntur.model.states import Action, JobStatus
from kuntur.submit.writing import lines_of

OPTIONS = (
    Option("u|niverse", "NAME", "vanilla, the default; local; or scheduler"),
    Option("a|ppend", "LINE", "add a submit command; may be repeated"),
    Option("g|etenv", "", "pass on this environment, as is always done"),
)
REMOVAL_S = 30
_LAST = (EventType.JOB_TERMINATED, EventType.JOB_ABORTED)


@command("condor_run", "[options] COMMAND...", OPTIONS, takes_command=True)
def main(arguments: Arguments) -> int:
    if not arguments.positionals:
        raise UsageError('give a command, as in: condor_run "sort < words"')
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    config = load("SUBMIT")
    access_point = AccessPoint(config)
    with tempfile.TemporaryDirectory(prefix=".condor_run.", dir=".") as name:
        folder = Path(name).absolute()
        (folder / "command").write_bytes(os.fsencode(" ".join(arguments.positionals) + "\n"))
        submitter = Submitter(config, access_point)
        submission = submitter.begin()
        submission.read(_description(arguments, folder), "condor_run", arguments.values("append"))
        [cluster] = submission.clusters
        if cluster.ad.text("UserLog") != str(folder / "log"):
            raise UsageError("condor_run needs the job's log for itself")
        if cluster.ad.integer("JobStatus") == JobStatus.HELD:
            raise UsageError("a job that starts on hold would never end: use condor_submit for it")
        submitter.send(submission)
        end = _await_end(access_point, cluster.number, folder / "log")
        for file, stream in (("out", sys.stdout), ("error", sys.stderr)):
            with suppress(FileNotFoundError), open(folder / file, "rb") as output:
                shutil.copyfileobj(output, stream.buffer)
    if end.type is not EventType.JOB_TERMINATED:
        fate = "was removed" if end.type is EventType.JOB_ABORTED else "could not go on"
        raise KunturError(f"the job {fate}: {end.fields.get('HoldReason') or end.fields.get('Reason')}")
    if end.fields["TerminatedNormally"]:
        return int(str(end.fields["ReturnValue"]))
    print(f"The job was killed by signal {end.fields['TerminatedBySignal']}", file=sys.stderr)
    return 128 + int(str(end.fields["TerminatedBySignal"]))


def _description(arguments: Arguments, folder: Path) -> str:
    environ = os.environ
    requirements = [f"({text})" for text in [environ.get("CONDOR_REQUIREMENTS")] if text] + [
        f"TARGET.{name} == {quote(value)}"
        for name in ("Arch", "OpSys")
        if (value := environ.get(f"CONDOR_{name.upper()}"))
    ]
    commands = {
        "universe": arguments.value("universe") or "vanilla",
        "executable": environ.get("SHELL") or "/bin/sh",
        "arguments": f"{folder.name}/command",
        "output": f"{folder.name}/out",
        "error": f"{folder.name}/error",
        "log": f"{folder.name}/log",
        "getenv": "true",
        "should_transfer_files": "NO",
        "requirements": " ".join(" && ".join(requirements).splitlines()),
        "description": " ".join(" ".join(arguments.positionals).split()).strip("\\"),
    }
    return lines_of(commands) + "queue\n"


def _await_end(access_point: AccessPoint, cluster: int, log: Path) -> Event:
    """A job that is held, or whose owner stops waiting, is removed."""
    end = None
    with EventLogReader(str(log)) as reader:
        try:
            end = next(event for event in reader.events(None) if event.type in (*_LAST, EventType.JOB_HELD))
            return end
        finally:
            if end is None or end.type not in _LAST:
                access_point.act(Action.REMOVE, Selection([str(cluster)]), "condor_run has stopped waiting")
                # Its last event would otherwise make the folder again.
                with EventLogReader(str(log)) as again:
                    any(event.type in _LAST for event in again.events(REMOVAL_S))
