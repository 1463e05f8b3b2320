"""What the access point knows of one user's jobs in one other batch system, and its errands there."""

from dataclasses import dataclass
from typing import NamedTuple

from kuntur.ap.core.job import IDLE, RUNNING, Job, Wait
from kuntur.classad import Ad, WireAd
from kuntur.grid.terms import Orders, Place, Sighting, Trouble
from kuntur.model.ids import AttemptId
from kuntur.model.states import Phase
from kuntur.protocol.claims import Stop

POLL_MIN_S = 1.0
POLL_MIN_S_PER_TASK = 0.01
POLL_GROWTH = 1.3
SWEEPS_MAX = 20
"""Surveys for the sake of litter alone. What is left then waits for the site's next job."""


@dataclass(slots=True, eq=False)
class Task:
    job: Job
    attempt: AttemptId
    tag: str
    sighting: Sighting | None = None
    """By the last survey, unless an errand may have changed things since."""
    is_busy: bool = False
    stop: Stop | None = None
    warned_at: float | None = None
    missing_since: float | None = None
    transfers: int = 0

    @property
    def is_current(self) -> bool:
        attempt = self.job.attempt
        return attempt is not None and not attempt.outcome and self.job.epoch == self.attempt.epoch

    @property
    def state(self) -> str:
        return self.sighting.state if self.sighting and self.is_current else ""


class Site:
    """It is surveyed often after we have done something there, and then less and less."""

    def __init__(self, owner: str, place: Place, prefix: str, now: float) -> None:
        self.owner, self.place, self.prefix = owner, place, prefix
        self.tasks: dict[str, Task] = {}
        self.waiting: dict[Job, None] = {}
        """Jobs that have no attempt yet. Only those that still have `wait` count."""
        self.litter: dict[str, Sighting] = {}
        self.sweeps = 0
        self.surveyed: set[str] | None = None
        """While a survey is under way: the tasks that its answer will be the latest word on."""
        self.has_been_surveyed = False
        self.trouble: Trouble | None = None
        self.down_since: int | None = None
        self.is_refusing = False
        """A submission has failed through no fault of its job, so the next waits for a survey."""
        self.is_hurried = False
        self.wait = self._wait()
        self._rested_at, self._rest_s = now - POLL_MIN_S, POLL_MIN_S

    @property
    def due(self) -> float:
        least_s = POLL_MIN_S + POLL_MIN_S_PER_TASK * len(self.tasks)
        return self._rested_at + (least_s if self.is_hurried else max(least_s, self._rest_s))

    @property
    def is_needed(self) -> bool:
        may_sweep = not self.trouble and self.sweeps < SWEEPS_MAX
        return bool(self.tasks or self.waiting or (may_sweep and (self.litter or self.is_hurried)))

    def begin_survey(self) -> None:
        self.surveyed = {tag for tag, task in self.tasks.items() if not task.is_busy}
        self._rest_s = POLL_MIN_S if self.is_hurried else self._rest_s * POLL_GROWTH
        self.is_hurried = False

    def end_survey(self, now: float, rest_max_s: float) -> set[str]:
        asked, self.surveyed = self.surveyed or set(), None
        self._rested_at, self._rest_s = now, min(self._rest_s, rest_max_s)
        self.sweeps = 0 if self.tasks else self.sweeps + 1
        return asked

    def set_trouble(self, trouble: Trouble | None, now: float) -> None:
        self.trouble, self.has_been_surveyed = trouble, True
        self.down_since = (self.down_since or int(now)) if trouble else None
        self.wait = self._wait()
        for job in self.waiting:
            job.wait = self.wait

    def tag_of(self, job: Job) -> str:
        """With the time of submission, since a new queue numbers its jobs as the old one did."""
        return f"{self.prefix}{job.cluster.id}.{job.proc}.{job.epoch}.{job.cluster.ad.integer('QDate')}"

    def add(self, job: Job) -> Task:
        task = Task(job, job.attempt_id, self.tag_of(job))
        self.tasks[task.tag] = task
        return task

    def ad(self, access_point: str, jobs_max: int) -> WireAd:
        statuses = [job.status for job in (*self.waiting, *(task.job for task in self.tasks.values()))]
        ad: WireAd = {
            "MyType": "Grid",
            "Name": self.place.resource,
            "Owner": self.owner,
            "ScheddName": access_point,
            "NumJobs": len(statuses),
            "IdleJobs": statuses.count(IDLE),
            "RunningJobs": statuses.count(RUNNING),
            "JobLimit": jobs_max,
            "SubmitsAllowed": len(self.tasks),
            "SubmitsWanted": len(self.waiting),
        }
        if self.trouble and self.down_since:
            ad["GridResourceUnavailableTime"] = self.down_since
            ad["GridResourceUnavailableTimeReason"] = self.trouble.words
            ad["GridResourceUnavailableTimeReasonCode"] = self.trouble.code
        return ad

    def _wait(self) -> Wait:
        resource = self.place.resource
        if self.trouble:
            return Wait(Phase.UNAVAILABLE, float("-inf"), f"{resource} is unavailable: {self.trouble.words}")
        return Wait(Phase.TO_BE_SENT, float("-inf"), f"it waits its turn to be sent to {resource}")


class Survey(NamedTuple):
    """Each errand is answered once: this with `Grid.surveyed`, and the others likewise."""

    site: Site
    orders: Orders


class Submit(NamedTuple):
    site: Site
    task: Task
    job: Ad


class Collect(NamedTuple):
    site: Site
    task: Task
    job: Ad


Errand = Survey | Submit | Collect
