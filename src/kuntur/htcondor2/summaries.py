"""The ads in which Schedd counts jobs."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from kuntur.classad import Ad, Expr, Stored
from kuntur.client import AccessPoint, Group, Selection
from kuntur.model.states import JobStatus, Universe

_NAMES = {status: status.name.title() for status in JobStatus} | {JobStatus.TRANSFERRING_OUTPUT: "Running"}


def totals(access_point: AccessPoint, selection: Selection) -> Ad:
    """Of the selected jobs and of all, with the scheduler universe apart."""
    ad = Ad([("MyType", "Summary"), ("ErrorCode", 0), ("ServerTime", int(time.time()))])
    for prefix, selected in ("", selection), ("Allusers", Selection()):
        counts = _count(access_point.summarize(selected, ["JobUniverse"]))
        ad.update((prefix + name, count) for name, count in counts.items())
    return ad


def users(access_point: AccessPoint) -> Iterator[Ad]:
    by_user: dict[tuple[str, str], list[Group]] = {}
    for group in access_point.summarize(Selection(), ["JobUniverse", "Owner", "User"]):
        by_user.setdefault((group.ad.text("User"), group.ad.text("Owner")), []).append(group)
    for (user, owner), theirs in sorted(by_user.items()):
        counts = ((f"Num{name}", count) for name, count in _count(theirs).items())
        yield Ad([("MyType", "Owner"), ("User", user), ("Owner", owner), ("Enabled", True), *counts])


def groups(access_point: AccessPoint, selection: Selection, names: Sequence[str]) -> list[Ad]:
    """One ad for each set of values that these attributes have."""
    members: dict[tuple[Stored, ...], list[str]] = {}
    for cluster, proc, *values in access_point.query(selection).rows(["ClusterId", "ProcId", *names]):
        members.setdefault(tuple(values), []).append(f"{cluster}.{proc}")
    return [
        Ad(
            {name: value for name, value in zip(names, key, strict=True) if not _is_undefined(value)}
            | {"Id": number, "JobCount": len(ids), "JobIds": _span(ids)}
        )
        for number, (key, ids) in enumerate(members.items(), 1)
    ]


def _count(summary: Iterable[Group]) -> Counter[str]:
    counts = Counter({kind + name: 0 for kind in ("", "Scheduler") for name in ("Jobs", *_NAMES.values())})
    for group in summary:
        kind = "Scheduler" if group.ad.integer("JobUniverse") == Universe.SCHEDULER else ""
        for status, count in group.counts.items():
            counts.update({f"{kind}Jobs": count, kind + _NAMES[JobStatus(status)]: count})
    return counts


def _is_undefined(value: Stored) -> bool:
    return isinstance(value, Expr) and str(value) == "undefined"


def _span(ids: list[str]) -> str:
    return " ".join(ids) if len(ids) <= 2 else f"{ids[0]} ... {ids[-1]}"
