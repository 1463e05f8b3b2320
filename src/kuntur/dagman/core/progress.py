"""How far one node has got."""

from collections import Counter
from enum import IntEnum
from typing import NamedTuple

from kuntur.dagman.core import facts
from kuntur.dagman.core.graph import Node, State, Tolerance


class JobState(IntEnum):
    IDLE = 0
    RUNNING = 1
    HELD = 2


class Jobs:
    """The cluster of one try."""

    __slots__ = ("cluster", "codes", "failures", "first_failure", "holds", "is_open", "queued", "started_at")

    def __init__(self, cluster: int) -> None:
        self.cluster = cluster
        self.is_open = False  # a factory may add more
        self.queued: dict[int, JobState] = {}
        self.started_at: dict[int, float] = {}
        self.codes: dict[int, int] = {}
        self.failures = self.holds = 0
        self.first_failure = -1  # a proc

    @property
    def count(self) -> int:
        return len(self.queued) + len(self.codes)

    def have_failed(self, tolerance: Tolerance) -> bool:
        if not tolerance.is_percentage:
            return self.failures > tolerance.failures
        return not self.is_open and 100 * self.failures > tolerance.failures * self.count


class Progress:
    """As with Node, the defaults live in the class."""

    state = State.NOT_READY
    turn = 0  # counts changes of state, so that what was lined up for an earlier one can be dropped
    retry = 0
    refusals = 0
    pre_code = -1
    code = 0
    detail = ""
    jobs: Jobs | None = None
    is_submitted_held = False

    def __init__(self, node: Node) -> None:
        self.node = node
        self.waiting = len(node.parents)

    def needs_no_rerun(self) -> bool:
        """A node that failed has done its part, if its children asked only that it run."""
        node = self.node
        has_served = self.state is State.ERROR and self.code != facts.REMOVED and not node.children
        return self.state is State.DONE or (has_served and bool(node.weak_children))

    def post_macros(self) -> dict[str, object]:
        jobs = self.jobs or Jobs(-1)
        codes = [jobs.codes[proc] for proc in sorted(jobs.codes)]
        tally = sorted(Counter(code for code in codes if code != facts.REMOVED).items())
        return {
            "CLUSTERID": jobs.cluster,
            "JOBID": f"{jobs.cluster}.{max(jobs.codes, default=-1)}",
            "JOB_COUNT": jobs.count,
            "JOB_ABORT_COUNT": codes.count(facts.REMOVED),
            "SUCCESS": self.code == 0,
            "RETURN": self.code,
            "EXIT_CODES": ",".join(str(code) for code, _ in tally),
            "EXIT_CODE_COUNTS": ",".join(f"{code}:{count}" for code, count in tally),
            "EXIT_CODE_LIST": ",".join("" if code == facts.REMOVED else str(code) for code in codes),
            "PRE_SCRIPT_RETURN": self.pre_code,
        }


class Counts(NamedTuple):
    """Nodes by state, in the order of State. SERVICE nodes are left out."""

    unready: int
    ready: int
    pre: int
    queued: int
    post: int
    done: int
    failed: int
    futile: int

    @property
    def total(self) -> int:
        return sum(self)
