"""`kuntur job why`"""

import json
from collections.abc import Iterator
from typing import Any

from kuntur.cli.job_choice import Jobs, chosen, listed, ranges
from kuntur.cli.verbs import Json, Name
from kuntur.client import AccessPoint, CentralManager
from kuntur.client.why import Explanation, Group, State, explain
from kuntur.config import load
from kuntur.model import wording


def why(jobs: Jobs = None, as_json: Json = False, name: Name = None) -> None:
    """Say why a job waits, is held or failed, and what to do."""
    config = load()
    access_point, manager = AccessPoint(config, name), CentralManager(config)
    found = [explain(access_point, manager, job) for job in chosen(access_point, jobs)]
    if as_json:
        print(json.dumps([_as_json(group) for each in found for group in each.groups], indent=2))
    else:
        print("\n\n".join(map(render, found)))


def render(explanation: Explanation) -> str:
    groups, counts = explanation.groups, explanation.counts()
    blocks = list(map(render_group, groups))
    if len(groups) > 1:
        total = wording.count(counts.total() + explanation.unexplained, "job")
        states = ", ".join(f"{counts[state]:,} {state}" for state in State if counts[state])
        blocks.insert(0, f"Cluster {groups[0].cluster} has {total}: {states}.")
    if explanation.unexplained:
        blocks.append(f"{explanation.unexplained:,} more have other causes: ask about one by its id.")
    return "\n\n".join(blocks)


def render_group(group: Group) -> str:
    return "\n".join(map(wording.printable, _lines(group)))


def _lines(group: Group) -> Iterator[str]:
    cluster, procs, answer = group
    yield f"Job {cluster}.{procs[0]} {answer.text}."
    yield from (f"  {detail}" for detail in answer.details)
    if answer.stderr:
        yield "  Its stderr ends:"
        yield from (f"    {line}" for line in answer.stderr)
    if others := procs[1:]:
        yield f"  The same goes for {len(others):,} more: {listed({cluster: others})}"
    for advice, command in answer.fixes:
        yield f"  {advice}:  {command}" if command else f"  {advice}."


def _as_json(group: Group) -> dict[str, Any]:
    cluster, procs, answer = group
    jobs = {"job": f"{cluster}.{procs[0]}", "count": len(procs), "procs": ranges(procs)}
    return jobs | answer._asdict() | {"fixes": [fix._asdict() for fix in answer.fixes]}
