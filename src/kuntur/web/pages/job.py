"""One job: why it is where it is, its attempts, what it uses and what it prints."""

import os
import re
from typing import NamedTuple

from kuntur.classad import Ad, unparse
from kuntur.client import Selection
from kuntur.client.job_facts import facts_of
from kuntur.client.left_output import end_of, path_of
from kuntur.client.live_output import read_live
from kuntur.client.why import Answer, explain
from kuntur.model.errors import KunturError, Refused
from kuntur.model.ids import JobId, parse_selector
from kuntur.model.states import ACTIVE, JobStatus
from kuntur.web.pages.jobs import command_of, standing_of
from kuntur.web.visit import Pool, View, Visit

ATTEMPTS_MAX = 50
OUTPUT_BYTES_MAX = 32 << 10
_STREAMS = {"stdout": ("Out", "output"), "stderr": ("Err", "error")}
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Stretch(NamedTuple):
    """An attempt, or the time before one."""

    tone: str
    title: str
    began_at: float
    ended_at: float
    slot: str = ""
    outcome: str = ""


class Output(NamedTuple):
    text: str = ""
    note: str = ""


def show(visit: Visit) -> View:
    pool, selector = visit.pool, parse_selector(visit.subject)
    job = str(JobId(selector[0], selector[1] or 0)) if selector else ""
    if not job or (ad := pool.access_point.find(job)) is None:
        raise Refused(f"Job {visit.subject} is neither in the queue nor in the history.", 404)
    facts, stream = facts_of(ad, visit.now), visit.choice("stream", list(_STREAMS), "stdout")
    epochs = list(pool.access_point.history(Selection([job]), ATTEMPTS_MAX, epochs=True).ads())[::-1]
    shown = {
        "ad": ad,
        "facts": facts,
        "standing": standing_of(ad, facts),
        "answer": _answer(pool, ad, job),
        "command": command_of(ad),
        "timeline": timeline(ad, epochs, visit.now),
        "is_cut": len(epochs) == ATTEMPTS_MAX,
        "stream": stream,
        "output": _output(pool, ad, job, stream),
        "attributes": sorted(
            ((name, unparse(value)) for name, value in ad.items()), key=lambda it: it[0].lower()
        ),
    }
    return View("job.html", shown)


def _answer(pool: Pool, ad: Ad, job: str) -> Answer | None:
    """What `kuntur job why` says. Without it, the job's own PhaseReason does."""
    try:
        answer = explain(pool.access_point, pool.manager, job).groups[0].answer
    except KunturError:
        return None
    return answer if ad.text("Owner") == pool.user else answer._replace(stderr=[])


def timeline(ad: Ad, epochs: list[Ad], now: float) -> list[Stretch]:
    """`epochs` are the job's ads as each attempt ended, the earliest first."""
    status, since = ad.integer("JobStatus"), ad.integer("EnteredCurrentStatus")
    attempts = list(map(_ended_attempt, epochs))
    began_at, runs = ad.integer("JobCurrentStartDate"), ad.integer("NumShadowStarts")
    # It may have ended since its ad was read.
    if status in ACTIVE and all(each.integer("NumShadowStarts") != runs for each in epochs):
        attempts.append(Stretch("running", "", began_at, now, ad.text("RemoteHost"), ad.text("Phase")))
    is_cut = len(epochs) == ATTEMPTS_MAX
    stretches, at = [], attempts[0].began_at if is_cut else ad.integer("QDate")
    was_held = False
    for number, attempt in enumerate(attempts, 1):
        if attempt.began_at > at:
            stretches.append(
                Stretch("idle", "Held, then waited" if was_held else "Waited", at, attempt.began_at)
            )
        stretches.append(attempt._replace(title="Attempt" if is_cut else f"Attempt {number}"))
        at, was_held = attempt.ended_at, attempt.tone == "held"
    if status == JobStatus.IDLE:
        stretches.append(Stretch("idle", "Waiting", at, now))
    elif status in (JobStatus.HELD, JobStatus.REMOVED) and since > at + 1:
        stretches.append(Stretch("idle", "Waited", at, since))
    if status == JobStatus.HELD:
        stretches.append(Stretch("held", "Held", max(at, since), now))
    return stretches


def _ended_attempt(epoch: Ad) -> Stretch:
    facts, began_at = facts_of(epoch, 0), epoch.integer("JobCurrentStartDate")
    tone, ended_at = standing_of(epoch, facts), began_at + epoch.integer("LastRemoteWallClockTime")
    if tone == "idle":
        was_evicted = epoch.integer("LastVacateTime") >= ended_at - 1
        cause = epoch.text("VacateReason") if was_evicted else f"exited with {epoch.integer('ExitCode')}"
        tone, outcome = "evicted", f"to run again: {cause}"
    else:
        outcome = facts["reason"] if facts["status"] == "completed" else f"{tone}: {facts['reason']}"
    return Stretch(tone, "", began_at, ended_at, epoch.text("LastRemoteHost"), outcome)


def _output(pool: Pool, ad: Ad, job: str, stream: str) -> Output:
    attribute, command = _STREAMS[stream]
    if (name := ad.text(attribute)) in ("", os.devnull):
        return Output(note=f"Its submit file names no {command} file, so this is not kept.")
    if ad.text("Owner") != pool.user:  # the path is another user's choice, and this process has our rights
        return Output(note="Only its owner can read this.")
    if not ad.integer("NumJobStarts"):
        return Output(note="It has not started, so it has written nothing.")
    path = path_of(ad, name)
    try:
        if ad.integer("JobStatus") in ACTIVE:
            data = b"".join(read_live(pool.access_point, job, stream, -OUTPUT_BYTES_MAX))
        else:
            data = _end_of(path)
    except KunturError as error:
        return Output(note=str(error))
    cut = f"The last {OUTPUT_BYTES_MAX >> 10} KB of " if len(data) >= OUTPUT_BYTES_MAX else ""
    return Output(_as_a_terminal_leaves(data), f"{cut}{name}" if data else f"{name} is empty.")


def _end_of(path: str) -> bytes:
    if not os.path.isfile(path):
        raise KunturError(f"There is no file {path} on this machine.")
    try:
        return end_of(path, OUTPUT_BYTES_MAX)
    except OSError as error:
        raise KunturError(f"{path}: {error.strerror}") from None


def _as_a_terminal_leaves(data: bytes) -> str:
    """Without colours' codes, and with only the last state of a progress bar."""
    lines = _ESCAPE.sub("", data.decode(errors="replace")).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
