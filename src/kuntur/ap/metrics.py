"""The access point's figures for Prometheus."""

from collections import Counter

from kuntur.ap.committer import Committer
from kuntur.ap.core.access_point import AccessPointCore
from kuntur.ap.core.job import explain
from kuntur.model.states import JobStatus
from kuntur.net.metrics import OUTCOMES, Metric

_FROM_STATISTICS = {
    "JobsSubmitted": ("jobs_submitted_total", "Jobs that have entered the queue."),
    "JobsCompleted": ("jobs_completed_total", "Jobs that have completed, with any exit code."),
    "JobsStarted": ("attempts_started_total", "Attempts to run a job that have begun."),
    "JobsAccumTimeToStart": ("waiting_seconds_total", "How long the jobs of those had been idle."),
    "JobsAccumRunningTime": ("attempt_seconds_total", "How long the attempts that have ended took."),
    "JobsAccumBadputTime": ("badput_seconds_total", "The part of that which was lost."),
}


async def measure(core: AccessPointCore, committer: Committer) -> list[Metric]:
    """It takes time by the cluster and by the running job, and none by the waiting job."""
    queue, machines, statistics = core.queue, core.machines, core.queue.statistics
    jobs, unmaterialized = Counter[tuple[str, str]](), 0
    statuses = [(status, status.name.lower()) for status in JobStatus]
    for cluster in queue.clusters.values():
        unmaterialized += cluster.unmaterialized
        for status, name in statuses:
            if cluster.counts[status]:
                jobs[cluster.owner, name] += cluster.counts[status]
    by_status = Counter(dict.fromkeys((name for _, name in statuses), 0))
    for (_, name), count in jobs.items():
        by_status[name] += count
    phases = Counter(explain(job)[0].value for machine in machines.by_name.values() for job in machine.jobs)
    moved = {"input": statistics.input_bytes, "output": statistics.output_bytes}
    outcomes = dict.fromkeys(OUTCOMES, 0) | statistics.outcomes
    return [
        Metric("jobs", "Jobs in the queue.", by_status, ("status",)),
        Metric("owner_jobs", "Each owner's jobs in the queue.", jobs, ("owner", "status")),
        Metric("unmaterialized_jobs", "Jobs that are still to be made.", unmaterialized),
        Metric("attempts", "Attempts that are under way.", phases, ("phase",)),
        Metric("shapes", "Kinds of idle job.", len(queue.shapes.by_id)),
        Metric("machines", "Execution points that have a link here.", len(machines.by_link)),
        Metric(
            "manager_linked", "Whether it has a link to its central manager.", core.demand.link is not None
        ),
        Metric("queue_writable", "Whether commits succeed.", not committer.trouble),
        *(Metric(*about, statistics.totals[name]) for name, about in _FROM_STATISTICS.items()),
        Metric("attempts_ended_total", "Attempts that have ended.", outcomes, ("outcome",)),
        Metric("holds_total", "Times that a job was held.", dict(statistics.holds), ("reason",)),
        Metric("transferred_bytes_total", "What ended attempts moved.", moved, ("direction",)),
        Metric("commits_total", "Synced transactions.", committer.commits),
        Metric("commit_seconds_total", "How long they took.", committer.commit_s),
    ]
