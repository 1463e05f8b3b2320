"""The configuration, as the core sees it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from kuntur.classad import Ad, Expr, UserMap
from kuntur.eventlog import Style
from kuntur.transform import Transform


class Rule(NamedTuple):
    """One of the administrator's periodic expressions."""

    setting: str
    condition: Expr
    reason: Expr | None = None
    subcode: Expr | None = None


class Requirement(NamedTuple):
    """What the administrator asks of every new job."""

    name: str
    condition: Expr
    reason: Expr | None
    is_warning: bool


class Route(NamedTuple):
    name: str
    transform: Transform
    universe: int
    resource: str
    jobs_max: int
    idle_max: int
    is_in_place: bool
    """It edits the job, and makes no copy."""


class Routing(NamedTuple):
    """The job router's."""

    name: str
    source: Expr | None
    before: tuple[Transform, ...]
    routes: tuple[Route, ...]
    after: tuple[Transform, ...]
    jobs_max: int
    interval_s: float


@dataclass(frozen=True, kw_only=True)
class Settings:
    name: str
    host: str
    address: str
    home: str
    """Execution points with the same home are under our own master."""
    jobs_folder: str
    """Of the spool."""
    uid_domain: str
    email_domain: str
    superusers: frozenset[str]
    jobs_per_submission_max: int
    jobs_per_owner_max: int
    jobs_max: int
    running_max: int
    scheduler_jobs_per_owner_max: int
    claims_whole_slots: bool
    known_users_only: bool = False
    start_count: int
    start_delay_s: float
    next_start_delay_max_s: float
    start_local: Expr | None
    start_scheduler: Expr | None
    start_vanilla: Expr | None = None
    cool_down: Expr | None = None
    releases_max: int = -1
    allows_ssh: Expr | None
    periodic_interval_s: float
    idle_looks_s: float = 0.0
    """The least time between advertisements, and between looks at an unchanged job. Simulations set it."""
    rules: dict[str, tuple[Rule, ...]] = field(default_factory=dict)
    """By what they do: hold, release, remove or vacate."""
    transforms: tuple[Transform, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    routing: Routing | None = None
    grid_jobs_max: int = 1000
    grid_poll_max_s: float = 30
    batch_setup: str = ""
    user_maps: dict[str, UserMap] = field(default_factory=dict)
    immutable_attrs: frozenset[str] = frozenset()
    """In lower case, as are the next two."""
    protected_attrs: frozenset[str] = frozenset()
    secure_attrs: frozenset[str] = frozenset()
    attributes: Ad = field(default_factory=Ad)
    """Those of SCHEDD_ATTRS."""
    submit_commands: str = ""
    submit_help: str = ""
    is_shared: bool = False
    """Whether each user's files are touched as that user."""
    graceful_removal: bool = True
    machine_attrs: tuple[str, ...] = ()
    log_style: Style = field(default_factory=Style)
    global_log: str = ""
    global_log_style: Style = field(default_factory=Style)
    global_log_attrs: tuple[str, ...] = ()
