"""`kuntur job usage`"""

import json
from collections.abc import Iterator

from kuntur.cli.job_choice import Jobs, chosen
from kuntur.cli.verbs import Json, Name
from kuntur.client import AccessPoint
from kuntur.client.usage import CPU_JUDGED_AFTER_S, Usage, Use, usage_of
from kuntur.config import load
from kuntur.model import wording
from kuntur.model.errors import KunturError

_TITLES = {"Cpus": "CPUs"}


def usage(jobs: Jobs = None, as_json: Json = False, name: Name = None) -> None:
    """Compare jobs' requests with their use; suggest better ones."""
    access_point = AccessPoint(load(), name)
    ids = chosen(access_point, jobs)
    found = usage_of(access_point, ids)
    if not found.jobs:
        raise KunturError(f"No job of {' or '.join(ids)} has started: see `kuntur job why {' '.join(ids)}`")
    if as_json:
        print(json.dumps(found._asdict() | {"uses": [use._asdict() for use in found.uses]}, indent=2))
    else:
        print(*_table(found), "", *_advice(found), sep="\n")


def _table(found: Usage) -> Iterator[str]:
    running = f", {found.running:,} still running" * bool(found.running)
    yield f"Of {wording.count(found.jobs, 'job')} that started{running}:"
    yield ""
    rows = [["", "REQUESTED", "MEDIAN", "PEAK"]]
    for use in found.uses:
        amounts = (use.requested, use.median, use.peak)
        rows.append([_TITLES.get(use.resource, use.resource), *(_cell(use, each) for each in amounts)])
    if found.median_s is not None and found.longest_s is not None:
        rows.append(["Time", "", *(wording.span(max(1, each)) for each in (found.median_s, found.longest_s))])
    for title, *cells in rows:
        yield f"{title:<7}" + "".join(f"{cell:>13}" for cell in cells)


def _cell(use: Use, amount: float | None) -> str:
    if amount is None:
        return "-"
    return (
        wording.amount(use.resource, amount)
        if use.resource in wording.UNIT_BYTES
        else f"{round(amount, 2):g}"
    )


def _advice(found: Usage) -> Iterator[str]:
    for use in found.uses:
        if use.stopped:
            stopped = f"{wording.count(use.stopped, 'job')} went over the {use.resource.lower()} asked for"
            yield f"{stopped} and had to be stopped, so the real peak is higher."
        if use.resource == "Cpus" and use.peak is None and use.requested > 1:
            yield f"No job ran for {CPU_JUDGED_AFTER_S} seconds, which it takes to judge the use of CPUs."
    suggested = [(use, use.suggested) for use in found.uses if use.suggested is not None]
    if not suggested:
        yield "The requests suit what was measured."
        return
    yield f"Better requests{', going by the use so far' * bool(found.running)}:"
    yield from (f"  request_{use.resource.lower()} = {_cell(use, amount)}" for use, amount in suggested)
