"""Submitting jobs to an access point, asking about them and changing them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from kuntur.classad import Ad, Stored, WireValue, ad_from_wire, ad_to_wire, to_wire
from kuntur.client.connection import Connection
from kuntur.client.selection import Query, Selection
from kuntur.config import Config
from kuntur.model.states import Action, ActionResult

EVERYTHING = Selection()


class Submitted(NamedTuple):
    cluster: int
    jobs: int
    warnings: list[str]


class Group(NamedTuple):
    """The selected jobs of one cluster that agree on the attributes asked for."""

    cluster: int
    ad: Ad
    counts: dict[int, int]
    """By JobStatus."""
    first_proc: int | None
    last_proc: int | None
    """Both None if the cluster has no job in the queue just now, but will materialize more."""
    submitted: int
    """This and the next two are about the whole cluster, and in its first group only; zero in the others."""
    departed: int
    unmaterialized: int


class Acted(NamedTuple):
    totals: dict[ActionResult, int]
    """Jobs, by what became of them. A job that was not named by its own id counts only on success."""
    results: dict[str, ActionResult]
    """For each of the selection's ids and owners. A cluster or owner succeeds if any of its jobs does."""


class AccessPoint:
    def __init__(self, config: Config) -> None:
        self.connection = Connection(config, "ap")

    def status(self) -> dict[str, Any]:
        """Among others: name, address, `totals` (jobs by the lower-case name of their JobStatus),
        `extended_submit_commands` (the text of an ad) and `extended_submit_help`."""
        status: dict[str, Any] = self.connection.call("GET", "/v1/status")
        return status

    def reserve_cluster(self) -> int:
        return int(self.connection.call("POST", "/v1/clusters")["cluster"])

    def submit(
        self,
        cluster: int,
        ad: Mapping[str, Stored],
        jobs: Iterable[Mapping[str, Stored | None]],
        factory: dict[str, Any] | None = None,
        submission_id: str | None = None,
    ) -> Submitted:
        """Queue a reserved cluster, whole or not at all. Repeating a submission's id queues nothing more."""
        body = {
            "id": submission_id or os.urandom(16).hex(),
            "cluster": cluster,
            "ad": ad_to_wire(ad),
            "jobs": [_changes_to_wire(job) for job in jobs],
            "factory": factory,
        }
        answer = self.connection.call("POST", "/v1/jobs", body)
        return Submitted(answer["cluster"], answer["jobs"], answer["warnings"])

    def query(self, selection: Selection = EVERYTHING, limit: int | None = None) -> Query:
        """Jobs in the queue, in order of id."""
        return Query(self.connection, "/v1/jobs/query", selection._asdict() | {"limit": limit})

    def summarize(self, selection: Selection = EVERYTHING, group_by: Sequence[str] = ()) -> list[Group]:
        """Counts of jobs. Without a constraint this takes time by the cluster, not by the job."""
        groups = self.connection.items("/v1/jobs/summary", selection._asdict() | {"group_by": group_by})
        return [
            Group(**group | {"ad": ad_from_wire(group["ad"]), "counts": dict(group["counts"])})
            for group in groups
        ]

    def history(
        self,
        selection: Selection = EVERYTHING,
        limit: int | None = None,
        *,
        epochs: bool = False,
        forwards: bool = False,
        until: str | None = None,
        scan_limit: int | None = None,
    ) -> Query:
        """Jobs that have left the queue, or attempts that have ended; the latest first.

        The scan stops before the first record, selected or not, for which `until` is true.
        """
        body = {
            "limit": limit,
            "epochs": epochs,
            "forwards": forwards,
            "until": until,
            "scan_limit": scan_limit,
        }
        return Query(self.connection, "/v1/history/query", selection._asdict() | body)

    def act(self, action: Action, selection: Selection, reason: str | None = None, subcode: int = 0) -> Acted:
        """An empty selection is refused: for all jobs, give the constraint `true`."""
        body = selection._asdict() | {"action": action, "reason": reason, "subcode": subcode}
        answer = self.connection.call("POST", "/v1/jobs/act", body, repeatable=False)
        return Acted(
            {result: answer["totals"].get(result, 0) for result in ActionResult},
            {selector: ActionResult(result) for selector, result in answer["results"].items()},
        )

    def edit(self, selection: Selection, changes: Mapping[str, Stored | None]) -> int:
        """Set attributes, or delete those given as None. Returns how many jobs were selected."""
        body = selection._asdict() | {"changes": _changes_to_wire(changes)}
        return int(self.connection.call("POST", "/v1/jobs/edit", body, repeatable=False)["count"])


def _changes_to_wire(changes: Mapping[str, Stored | None]) -> dict[str, WireValue | None]:
    return {name: None if value is None else to_wire(value) for name, value in changes.items()}
