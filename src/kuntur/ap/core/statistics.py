"""What the access point has done since it started, under the names of HTCondor's Scheduler ad."""

from collections import defaultdict, deque

from kuntur.ap.core.job import COMPLETED, HELD, REMOVED, Attempt, Job
from kuntur.classad import WireAd
from kuntur.protocol.claims import Declined, Evicted, Exited, Outcome

RECENT_S = 1200
QUANTUM_S = 60
NAMES = (
    "JobsSubmitted",
    "JobsStarted",
    "JobsExited",
    "JobsExitedNormally",
    "JobsCompleted",
    "JobsCoredumped",
    "JobsKilled",
    "JobsNotStarted",
    "JobsShouldHold",
    "JobsShouldRemove",
    "JobsShouldRequeue",
    "JobsAccumTimeToStart",
    "JobsAccumRunningTime",
    "JobsAccumBadputTime",
)


class Statistics:
    def __init__(self, steady: float) -> None:
        self.totals = dict.fromkeys(NAMES, 0.0)
        self.outcomes = defaultdict[str, int](int)
        self.holds = defaultdict[str, int](int)
        self.input_bytes = self.output_bytes = 0
        self._began_at = steady
        self._earlier = deque([(steady, dict(self.totals))])
        """The totals at the end of each recent quantum, from which Recent figures are differences."""

    def attempt_began(self, job: Job, wall: float) -> None:
        """Its job is still idle."""
        self.totals["JobsStarted"] += 1
        if type(since := job.lookup("enteredcurrentstatus")) is int and 0 < since < wall:
            self.totals["JobsAccumTimeToStart"] += wall - since

    def attempt_ended(self, job: Job, attempt: Attempt, outcome: Outcome, wall: float) -> None:
        """Its job has the status that follows from it."""
        totals, took_s = self.totals, max(0.0, wall - attempt.began_at)
        self.outcomes[type(outcome).__name__.lower()] += 1
        self.input_bytes += attempt.input_bytes
        self.output_bytes += attempt.output_bytes
        totals["JobsExited"] += 1
        totals["JobsAccumRunningTime"] += took_s
        if isinstance(outcome, Exited):
            totals["JobsExitedNormally"] += 1
            totals["JobsCoredumped"] += outcome.core_dumped
        else:
            totals["JobsKilled"] += isinstance(outcome, Evicted)
            totals["JobsNotStarted"] += isinstance(outcome, Declined) or attempt.started_at is None
            totals["JobsAccumBadputTime"] += max(0.0, wall - max(attempt.began_at, attempt.committed_until))
        if job.status != COMPLETED:
            fate = {HELD: "Hold", REMOVED: "Remove"}.get(job.status, "Requeue")
            totals[f"JobsShould{fate}"] += 1

    def attributes(self, steady: float) -> WireAd:
        """It is asked soon after every change, which is what dates the changes."""
        earlier = self._earlier
        while len(earlier) > 1 and earlier[1][0] <= steady - RECENT_S:
            earlier.popleft()
        if len(earlier) > 1 and earlier[-1][0] // QUANTUM_S == steady // QUANTUM_S:
            earlier.pop()
        if len(earlier) == 1 or earlier[-1][1] != self.totals:
            earlier.append((steady, dict(self.totals)))
        lifetime_s, before = int(steady - self._began_at), earlier[0][1]
        return {
            "StatsLifetime": lifetime_s,
            "RecentStatsLifetime": min(lifetime_s, RECENT_S),
            **{name: int(total) for name, total in self.totals.items()},
            **{f"Recent{name}": int(total - before[name]) for name, total in self.totals.items()},
        }

    @property
    def outdated_at(self) -> float | None:
        """When a Recent figure will next fall by itself."""
        earlier = self._earlier
        return earlier[1][0] + RECENT_S if earlier[0][1] != earlier[-1][1] else None
