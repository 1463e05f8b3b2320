"""Reading the central manager's configuration."""

import re

from kuntur.classad import Expr, truth
from kuntur.cm.core.settings import NegotiatorSettings, Settings
from kuntur.cm.quotas import read_groups
from kuntur.config import Config, ConfigError
from kuntur.config.negotiators import negotiator_views
from kuntur.transform import load_user_maps

_LIMIT = re.compile(r"(?P<name>[a-z_]\w*(\.\w+)?)_limit|concurrency_limit_default(_(?P<set>\w+))?")


def read_settings(config: Config) -> Settings:
    views = negotiator_views(config)
    return Settings(
        name=config.text("FULL_HOSTNAME"),
        negotiators=tuple(_negotiator(key, view) for key, view in views.items()),
        interval_s=max(0.1, min(view.real("NEGOTIATOR_INTERVAL") for view in views.values())),
        absence_s=config.integer("CLASSAD_LIFETIME"),
        user_maps=load_user_maps(views[""]),
    )


def _negotiator(key: str, config: Config) -> NegotiatorSettings:
    host, name = config.text("FULL_HOSTNAME"), config.text("NEGOTIATOR_NAME") or key
    groups, problems = read_groups(config)
    drain_fraction = config.real("NEGOTIATOR_DRAIN_FRACTION")
    if not 0 <= drain_fraction <= 1:
        raise config.error("NEGOTIATOR_DRAIN_FRACTION", "must be from 0 to 1")
    is_weight_forced = config.boolean("FORCE_NEGOTIATOR_SLOT_WEIGHT")
    return NegotiatorSettings(
        key=key,
        name=name if "@" in name else f"{name}@{host}" if name else host,
        slot_constraint=config.expression("NEGOTIATOR_SLOT_CONSTRAINT"),
        job_constraint=config.expression("NEGOTIATOR_JOB_CONSTRAINT"),
        submitter_constraint=config.expression("NEGOTIATOR_SUBMITTER_CONSTRAINT"),
        pool_size_constraint=config.expression("NEGOTIATOR_SLOT_POOLSIZE_CONSTRAINT"),
        pre_job_rank=config.expression("NEGOTIATOR_PRE_JOB_RANK"),
        post_job_rank=config.expression("NEGOTIATOR_POST_JOB_RANK"),
        half_life_s=_positive(config, "PRIORITY_HALFLIFE"),
        default_factor=_positive(config, "DEFAULT_PRIO_FACTOR"),
        nice_factor=_positive(config, "NICE_USER_PRIO_FACTOR"),
        nice_group=config.text("NICE_USER_ACCOUNTING_GROUP_NAME"),
        remote_factor=_positive(config, "REMOTE_PRIO_FACTOR"),
        local_domain=config.text("ACCOUNTANT_LOCAL_DOMAIN"),
        uses_slot_weights=config.boolean("NEGOTIATOR_USE_SLOT_WEIGHTS"),
        forced_weight=config.expression("SLOT_WEIGHT") if is_weight_forced else None,
        discounts_suspended=config.boolean("NEGOTIATOR_DISCOUNT_SUSPENDED_RESOURCES"),
        groups=groups,
        group_sort=config.expression("GROUP_SORT_EXPR"),
        oversubscribes=config.boolean("NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION"),
        limits=_limits(config),
        considers_preemption=config.boolean("NEGOTIATOR_CONSIDER_PREEMPTION"),
        preempts_early=config.boolean("NEGOTIATOR_CONSIDER_EARLY_PREEMPTION"),
        preempts_several=config.boolean("ALLOW_PSLOT_PREEMPTION"),
        preemption_requirements=_unless_false(config.expression("PREEMPTION_REQUIREMENTS")),
        preemption_rank=config.expression("PREEMPTION_RANK"),
        runtime_limit=config.expression("JOB_RUNTIME_LIMIT"),
        drain_after_s=config.real("NEGOTIATOR_DRAIN_AFTER"),
        drain_fraction=drain_fraction,
        problems=problems,
    )


def _positive(config: Config, name: str) -> float:
    if (value := config.real(name)) <= 0:
        raise config.error(name, "must be more than 0")
    return value


def _unless_false(expression: Expr | None) -> Expr | None:
    is_constant = expression and not any(expression.references)
    return None if expression and is_constant and not truth(expression.evaluate()) else expression


def _limits(config: Config) -> dict[str, float]:
    """Any setting may end in _LIMIT, so one that is no number is an error only as a default."""
    limits = {}
    for setting in config.names():
        if (found := _LIMIT.fullmatch(setting.lower())) and config.is_set(setting):
            key = found["name"] or (f"{found['set']}." if found["set"] else "")
            try:
                limits[key] = config.real(setting)
            except ConfigError:
                if not found["name"]:
                    raise
    return limits
