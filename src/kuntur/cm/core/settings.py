"""The central manager's configuration, as its core is handed it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from kuntur.classad import Expr, UserMap


@dataclass(frozen=True)
class GroupSettings:
    name: str
    quota: float = 0.0
    is_dynamic: bool = False
    """The quota is a fraction of what its siblings' static quotas leave of its parent's."""
    accepts_surplus: bool = False
    autoregroups: bool = False
    factor: float | None = None


@dataclass(frozen=True)
class NegotiatorSettings:
    key: str = ""
    """Its name in DAEMON_LIST, in lower case; nothing for the first. Claims and accounts go by it."""
    name: str = ""
    slot_constraint: Expr | None = None
    job_constraint: Expr | None = None
    submitter_constraint: Expr | None = None
    pool_size_constraint: Expr | None = None
    pre_job_rank: Expr | None = None
    post_job_rank: Expr | None = None

    half_life_s: float = 86400
    default_factor: float = 1000
    nice_factor: float = 1e10
    nice_group: str = "nice-user"
    remote_factor: float = 1e7
    local_domain: str = ""
    uses_slot_weights: bool = True
    forced_weight: Expr | None = None
    discounts_suspended: bool = False

    groups: tuple[GroupSettings, ...] = ()
    """A parent comes before its children."""
    group_sort: Expr | None = None
    oversubscribes: bool = True
    limits: Mapping[str, float] = field(default_factory=dict)
    """By name in lower case. "set." is the default for a set, and "" for all the rest."""

    considers_preemption: bool = True
    preempts_early: bool = False
    preempts_several: bool = False
    preemption_requirements: Expr | None = None
    preemption_rank: Expr | None = None

    runtime_limit: Expr | None = None
    drain_after_s: float = 30
    drain_fraction: float = 0.05

    problems: tuple[str, ...] = ()
    """What is amiss with the quota tree, each with its file and line."""

    @property
    def job_attributes(self) -> set[str]:
        of_slots = (self.pre_job_rank, self.post_job_rank, self.preemption_requirements, self.preemption_rank)
        names = {name for each in filter(None, of_slots) for name in each.references.target}
        for each in filter(None, (*of_slots, self.job_constraint, self.runtime_limit)):
            names |= each.references.bare
        for each in filter(None, (self.job_constraint, self.runtime_limit)):
            names |= each.references.my
        return names

    def limit(self, name: str) -> float:
        keys = (name, "".join(name.partition(".")[:2]), "")
        return next((self.limits[key] for key in keys if key in self.limits), math.inf)


@dataclass(frozen=True)
class Settings:
    name: str
    negotiators: tuple[NegotiatorSettings, ...] = (NegotiatorSettings(),)
    interval_s: float = 60
    absence_s: float = 900
    """How long the jobs of a machine that has dropped out still count against concurrency limits."""
    user_maps: Mapping[str, UserMap] = field(default_factory=dict)
    explains: bool = True
    """Whether access points are told why their jobs wait. A simulation has nobody to read it."""
