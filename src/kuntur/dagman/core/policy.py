"""What the configuration and the options ask of a run."""

from typing import NamedTuple

from kuntur.dagman.core.graph import Tolerance


class Throttles(NamedTuple):
    """The most of each at once. Zero is no limit."""

    nodes: int = 0
    idle: int = 1000
    pre: int = 20
    post: int = 20
    hold: int = 20
    submissions: int = 100


class Policy(NamedTuple):
    throttles: Throttles = Throttles()
    submit_delay_s: int = 0
    submit_attempts: int = 6
    is_depth_first: bool = False
    retries_first: bool = False
    resubmits_first: bool = True
    always_runs_post: bool = False
    tolerance: Tolerance = Tolerance(0, removes_rest=True)
    holds_failed_jobs: bool = False
    holds_max: int = 100
