"""`kuntur job status` and `resources`"""

import json
import time
from collections.abc import Iterator

from kuntur.cli.condor import cells
from kuntur.cli.job_lookup import Job, SkipHistory, find_job
from kuntur.cli.verbs import Json, Name
from kuntur.client import AccessPoint
from kuntur.client.job_facts import REASONS, Facts, facts_of
from kuntur.config import load
from kuntur.model import wording
from kuntur.model.states import Phase

_PLAIN_PHASES = (Phase.EXECUTING, Phase.HELD, Phase.REMOVED, Phase.COMPLETED, Phase.SUSPENDED)
_UNITS = {"days": 86400, "hours": 3600, "minutes": 60}


def status(job: Job, skip_history: SkipHistory = False, as_json: Json = False, name: Name = None) -> None:
    """Say in plain words how a job is doing."""
    now = time.time()
    facts = facts_of(find_job(AccessPoint(load(), name), job, skip_history), now)
    print(
        json.dumps(facts, indent=2) if as_json else "\n".join(map(wording.printable, sentences(facts, now)))
    )


def resources(job: Job, skip_history: SkipHistory = False, as_json: Json = False, name: Name = None) -> None:
    """Name the slot that a job has, or last had."""
    ad = find_job(AccessPoint(load(), name), job, skip_history)
    slot, last = ad.text("RemoteHost"), ad.text("LastRemoteHost")
    if as_json:
        print(json.dumps({"slot": slot or None, "last_slot": last or None}))
    elif slot:
        print(f"Job is using resource {slot}")
    else:
        print(f"Job last used resource {last}" if last else "Job has used no slot")


def sentences(facts: Facts, now: float) -> Iterator[str]:
    yield from _state(facts, now)
    yield f"It was submitted {_span(now - facts['submitted_at'])} ago."
    for resource, amounts, unit in (("memory", facts["memory_mb"], 2**20), ("disk", facts["disk_kb"], 2**10)):
        if amounts["requested"] is None:
            continue
        requested = _size(amounts["requested"] * unit)
        if facts["starts"] and amounts["used"] is not None:
            usage = f"current {resource} usage is" if facts["host"] else f"last {resource} usage was"
            yield f"Its {usage} {_size(amounts['used'] * unit)} out of {requested} requested."
        else:
            yield f"It requested {requested} of {resource}."
    if facts["starts"] > 1:
        yield f"It has restarted {wording.count(facts['starts'] - 1, 'time')}."
    if facts["holds"]:
        yield f"It has been held {wording.count(facts['holds'], 'time')}."
    good_s, bad_s = facts["goodput_s"], facts["badput_s"]
    if good_s + bad_s:
        yield f"Goodput is {good_s / (good_s + bad_s):.0%} ({_span(bad_s)} badput, {_span(good_s)} goodput)."


def _state(facts: Facts, now: float) -> Iterator[str]:
    job, state, span = f"Job {facts['id']}", facts["status"], _span(now - facts["since"])
    if state == "completed":
        signal, code = facts["exit_signal"], facts["exit_code"]
        yield f"{job} has completed."
        yield f"It completed {span} ago."
        yield f"It was killed by signal {signal}." if signal else f"Its exit code was {code}."
    elif state == "removed":
        yield f"{job} was removed."
        yield f"It was removed {span} ago."
    elif facts["host"] and facts["started_at"]:
        yield f"{job} is currently {state} on host {facts['host']}."
        yield f"It started running{' again' * (facts['starts'] > 1)} {_span(now - facts['started_at'])} ago."
    else:
        yield f"{job} is currently {state}."
        yield f"It has been {state} for {span}."
    if state in REASONS and facts["reason"]:
        yield f'It was {state} because "{facts["reason"]}".'
    elif facts["phase"] and facts["phase"] not in _PLAIN_PHASES:
        yield f'Its phase is "{facts["phase"]}"' + (
            f": {facts['reason'].rstrip('.')}." if facts["reason"] else "."
        )


def _span(seconds: float) -> str:
    for unit, length in _UNITS.items():
        if seconds >= 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return wording.count(max(0, int(seconds)), "second")


def _size(count_bytes: float) -> str:
    return cells.size(count_bytes + 1e-3).rstrip()  # so that 1024 MB is 1.0 GB
