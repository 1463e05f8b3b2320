"""Submitting jobs to an access point, asking about them and changing them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from kuntur.classad import Ad, Stored, WireValue, ad_from_wire, ad_to_wire, to_wire
from kuntur.client.central_manager import CentralManager, is_own_pool, is_this_machine
from kuntur.client.connection import Connection
from kuntur.client.selection import Query, Selection
from kuntur.config import Config
from kuntur.config.addresses import pool_address, public_address, roles_here, socket_of, with_port
from kuntur.model.errors import Refused, Unreachable
from kuntur.model.states import Action, ActionResult

EVERYTHING = Selection()


class NewCluster(NamedTuple):
    cluster: int
    ad: Mapping[str, Stored]
    jobs: Iterable[Mapping[str, Stored | None]]
    factory: dict[str, Any] | None = None


class Submitted(NamedTuple):
    """The number and the size are the first cluster's."""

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
    def __init__(self, config: Config, name: str | None = None, pool: str | None = None) -> None:
        """`name` is an access point's name, machine or address; by default SCHEDD_HOST, or ours."""
        self._config = config
        self.connection = Connection(config, "ap", address=_locate(config, name, pool))

    def status(self) -> dict[str, Any]:
        """Among others: name, address, `totals` (jobs by the lower-case name of their JobStatus),
        `extended_submit_commands` (the text of an ad) and `extended_submit_help`."""
        status: dict[str, Any] = self.connection.call("GET", "/v1/status")
        return status

    def extended_commands(self) -> str:
        """The text of its EXTENDED_SUBMIT_COMMANDS."""
        return self.status()["extended_submit_commands"] or ""

    def user(self) -> str:
        """Who the access point takes us for. A token may be another name's than our account's."""
        if os.path.isabs(self.connection.address):
            return self._config.text("USERNAME")
        return str(self.connection.call("GET", "/v1/ping")["identity"]).partition("@")[0]

    def reserve_cluster(self) -> int:
        return int(self.connection.call("POST", "/v1/clusters")["cluster"])

    def reserve_clusters(self, count: int) -> list[int]:
        return list(self.connection.call("POST", "/v1/clusters/lot", {"count": count}))

    def submit(
        self,
        cluster: int,
        ad: Mapping[str, Stored],
        jobs: Iterable[Mapping[str, Stored | None]],
        factory: dict[str, Any] | None = None,
        submission_id: str | None = None,
        further: Iterable[NewCluster] = (),
    ) -> Submitted:
        """Queue reserved clusters, all or none. Repeating a submission's id queues nothing more."""
        body = _cluster_to_wire(NewCluster(cluster, ad, jobs, factory)) | {
            "id": submission_id or os.urandom(16).hex(),
            "further": [_cluster_to_wire(each) for each in further],
        }
        return _submitted(self.connection.call("POST", "/v1/jobs", body))

    def submit_each(self, clusters: Mapping[str, NewCluster]) -> list[Submitted | Refused]:
        """Queue reserved clusters as submissions of their own, given by their ids, in one request."""
        lot = [_cluster_to_wire(cluster) | {"id": name} for name, cluster in clusters.items()]
        return [
            Refused(answer["error"], answer["status"]) if "error" in answer else _submitted(answer)
            for answer in self.connection.call("POST", "/v1/jobs/lot", {"submissions": lot})
        ]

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

    def find(self, job: str, in_history: bool = True) -> Ad | None:
        """From the queue, or else from the history. A cluster stands for any one of its jobs."""
        selection = Selection([job])
        ads = list(self.query(selection, 1).ads())
        if not ads and in_history:
            ads = list(self.history(selection, 1).ads())
        return ads[0] if ads else None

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


def _locate(config: Config, name: str | None, pool: str | None) -> str | None:
    """None stands for this machine's."""
    is_elsewhere = pool is not None and not is_own_pool(config, pool)
    name = name or (None if is_elsewhere else config.text("SCHEDD_HOST"))
    if not name and not is_elsewhere and (not pool_address(config) or "ap" in roles_here(config)):
        return None
    if name and (":" in name or os.path.isabs(name)):
        address = with_port(name, config.integer("SCHEDD_PORT"))
    elif name and not is_elsewhere and "ap" in roles_here(config) and is_this_machine(config, name):
        return None
    else:
        address = _look_up(CentralManager(config, pool), name)
    return socket_of(config, "ap") if address == public_address(config, "ap") else address


def _look_up(manager: CentralManager, name: str | None) -> str:
    known_ones = manager.query(["Scheduler"]) if name else manager.access_points()
    rows = [list(map(str, row)) for row in known_ones.rows(["Name", "Machine", "MyAddress"])]
    wanted = (name or "").lower()
    found = [row for row in rows if not name or row[0].lower() == wanted]
    found = found or [row for row in rows if wanted in (row[1].lower(), row[1].lower().partition(".")[0])]
    if len(found) == 1:
        return found[0][2]
    known = ", ".join(sorted(row[0] for row in found or rows))
    if found:
        raise Unreachable(f"Choose one of the pool's access points with -name or SCHEDD_HOST: {known}")
    raise Unreachable(f"The pool has no access point {name or 'running'}" + f"; it has {known}" * bool(known))


def _submitted(answer: dict[str, Any]) -> Submitted:
    return Submitted(answer["cluster"], answer["jobs"], answer["warnings"])


def _cluster_to_wire(new: NewCluster) -> dict[str, Any]:
    return new._asdict() | {"ad": ad_to_wire(new.ad), "jobs": [_changes_to_wire(job) for job in new.jobs]}


def _changes_to_wire(changes: Mapping[str, Stored | None]) -> dict[str, WireValue | None]:
    return {name: None if value is None else to_wire(value) for name, value in changes.items()}
