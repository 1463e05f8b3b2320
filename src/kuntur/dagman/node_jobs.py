"""Making nodes' jobs and queueing them, at most once for each try."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kuntur.classad import Ad, Stored
from kuntur.config import Config, read_text
from kuntur.dagman import nodes_log
from kuntur.dagman.core.actions import Submit
from kuntur.dagman.core.graph import Dag, Kind
from kuntur.dagman.descriptions import macros_of, make_jobs, text_of
from kuntur.dagman.options import Options
from kuntur.dagman.own_job import OwnJob
from kuntur.model.errors import KunturError, Refused
from kuntur.submit import Checks, Files, Site, Submission, SubmitError
from kuntur.submit.delivery import Delivery

_SUBMITTED_BY_DAGMAN = 1  # JobSubmitMethod
_ACCOUNTING = {"accounting_group": "AcctGroup", "accounting_group_user": "AcctGroupUser"}
_RESERVATION_LOST = 409
_RESERVATIONS_MAX = 3

_Fate = tuple[Submit, list[str] | KunturError | OSError]
"""Warnings, or why nothing was queued."""


class Answer(NamedTuple):
    order: Submit
    warnings: list[str]
    refusal: str | None = None


class NodeJobs:
    def __init__(
        self, dag: Dag, config: Config, options: Options, job: OwnJob, ad: Ad, log: str, token: str
    ) -> None:
        self._dag, self._config, self._options, self._job = dag, config, options, job
        self._token = token
        commands = job.patiently(job.access_point.status)["extended_submit_commands"] or ""
        self._site = Site.here(config, commands)._replace(method=_SUBMITTED_BY_DAGMAN)
        self._priority = options.number("Priority", config.integer("DAGMAN_DEFAULT_PRIORITY"))
        self._appends = config.boolean("DAGMAN_DEFAULT_APPEND_VARS")
        self._records_retry = "retry" in config.text("DAGMAN_NODE_RECORD_INFO").lower()
        self._is_single = config.boolean("DAGMAN_PROHIBIT_MULTI_JOBS")
        self._generates_subdags = config.boolean("DAGMAN_GENERATE_SUBDAG_SUBMITS")
        self._suppresses_logs = config.boolean("DAGMAN_SUPPRESS_JOB_LOGS")

        self._before = {command: ad.text(name) for command, name in _ACCOUNTING.items() if ad.text(name)}
        if recorded := ",".join(config.words("DAGMAN_RECORD_MACHINE_ATTRS")):
            names = (f"MachineAttr{name}0" for name in recorded.split(","))
            self._before |= {"job_machine_attrs": recorded, "job_ad_information_attrs": ",".join(names)}
        is_quiet = options.choice("suppress_notification", config.boolean("DAGMAN_SUPPRESS_NOTIFICATION"))
        self._after = {"notification": "never"} if is_quiet else {}
        self._defaults = _inherited(ad, config)
        self._defaults |= {name: ad[name] for name in ("JobBatchName", "JobBatchId") if name in ad}
        self._marks: dict[str, Stored] = {"DAGManNodesLog": log, "DAGManNodesMask": nodes_log.MASK}
        if job.cluster:
            self._marks["DAGManJobId"] = job.cluster

    def submit(self, orders: list[Submit], inspect: Callable[[Submit, Ad], None]) -> Iterator[Answer]:
        """`inspect` sees each node's ad before it is sent. A node with nothing to tell has no answer."""
        for tries_left in reversed(range(_RESERVATIONS_MAX)):
            fates, orders = self._send(orders, inspect), []
            for order, fate in fates:
                if isinstance(fate, Refused) and fate.status == _RESERVATION_LOST and tries_left:
                    orders.append(order)
                elif isinstance(fate, KunturError):
                    yield Answer(order, [], str(fate))
                elif isinstance(fate, OSError):
                    yield Answer(order, [], f"{fate.filename}: {fate.strerror}")
                elif fate:
                    yield Answer(order, fate)
            if not orders:
                return

    def _send(self, orders: list[Submit], inspect: Callable[[Submit, Ad], None]) -> list[_Fate]:
        job, access_point = self._job, self._job.access_point
        try:
            numbers = job.patiently(lambda: access_point.reserve_clusters(len(orders)))
        except Refused as refusal:
            return [(order, refusal) for order in orders]
        fates: list[_Fate] = []
        made: list[tuple[Submit, Submission]] = []
        for order, number in zip(orders, numbers, strict=True):
            try:
                submission = self._make(order, number)
                inspect(order, submission.clusters[0].ad)
                submission.prepare(Delivery(access_point))
                made.append((order, submission))
            except (KunturError, OSError) as error:
                fates.append((order, error))
        lot = {self._id_of(order): submission.clusters[0].to_queue() for order, submission in made}
        try:
            answers = job.patiently(lambda: access_point.submit_each(lot)) if lot else []
        except Refused as refusal:
            answers = [refusal] * len(lot)
        for (order, submission), answer in zip(made, answers, strict=True):
            own = submission.warnings(of_unused_lines=False)
            fates.append((order, answer if isinstance(answer, Refused) else [*own, *answer.warnings]))
        return fates

    def _id_of(self, order: Submit) -> str:
        """The same after a crash, so that the access point knows a try that it has had."""
        return hashlib.sha256(f"{self._token} {order.node.name} {order.retry}".encode()).hexdigest()[:32]

    def _make(self, order: Submit, number: int) -> Submission:
        node, job = order.node, self._job
        text = self._subdag_text(order) if node.kind is Kind.SUBDAG else text_of(node, self._site.directory)
        before = macros_of(node, job.cluster, order.retry, order.status.value, order.failed) | self._before
        after = dict(self._after)
        if priority := self._priority + node.priority:
            (after if node.inline else before)["priority"] = str(priority)
        if order.is_held:
            after["hold"] = "true"
        if self._suppresses_logs and node.kind is not Kind.SUBDAG:
            after["log"] = ""
        submission = make_jobs(
            node,
            text,
            self._site._replace(now=int(time.time())),
            self._config,
            Checks(Files(), "warn"),  # a job whose input is missing is held, and can be mended in place
            lambda: number,
            before,
            after,
            self._appends,
        )
        [cluster] = submission.clusters
        if cluster.count > 1 and (self._is_single or node.kind is Kind.PROVISIONER):
            rule = "DAGMAN_PROHIBIT_MULTI_JOBS" if self._is_single else "a PROVISIONER node"
            raise SubmitError(f"{node.name} has {cluster.count} jobs, and {rule} allows one", node.origin)
        self._mark(cluster.ad, order, before["DAG_PARENT_NAMES"])
        return submission

    def _mark(self, ad: Ad, order: Submit, parent_names: str) -> None:
        for name, value in self._defaults.items():
            ad.setdefault(name, value)
        ad.update(self._marks)
        ad["DAGNodeName"] = order.node.name
        ad["SubmitEventNotes"] = f"DAG Node: {order.node.name}"
        ad["DAGParentNodeNames"] = parent_names
        ad["DAG_Status"] = order.status.value
        if self._records_retry:
            ad["DAGManNodeRetry"] = order.retry

    def _subdag_text(self, order: Submit) -> str:
        node = order.node
        directory = os.path.join(self._site.directory, node.directory)
        if not self._generates_subdags:
            return read_text(os.path.join(directory, f"{node.file}.condor.sub"))
        from kuntur.dagman import manager_job

        options = manager_job.subdag_options(self._options, self._dag, is_first_try=order.retry == 0)
        if priority := self._priority + node.priority:
            options.set("Priority", priority)
        return manager_job.prepare([node.file], options, directory, is_checked=False).text


def _inherited(ad: Ad, config: Config) -> dict[str, Stored]:
    """A sub-DAG's own ad has them with the prefix already."""
    prefix = config.text("DAGMAN_INHERIT_ATTRS_PREFIX")
    own_prefix = prefix if "DAGManJobId" in ad else ""
    names = config.words("DAGMAN_INHERIT_ATTRS")
    return {prefix + name: ad[own_prefix + name] for name in names if own_prefix + name in ad}
