"""Reading the configuration into the terms that the core works by."""

import os
import pwd
from collections.abc import Mapping
from contextlib import suppress

from kuntur.classad import Ad
from kuntur.config import Config
from kuntur.config.addresses import home_of, socket_of
from kuntur.ep.attributes import machine_attributes, watches_jobs, watches_owner, with_attributes
from kuntur.ep.core.terms import Attributes, Terms
from kuntur.ep.layout import machine_totals, plan_slots
from kuntur.ep.resources import Resources, read_resources
from kuntur.ep.values import attribute_names, environment, stored
from kuntur.model.service import service_uid
from kuntur.transform import load_user_maps

# The access point's own jobs run its commands, which find the pool by these.
_POOL_VARIABLES = ("CONDOR_CONFIG", "KUNTUR_HOME")


def name_of(config: Config, local: bool) -> str:
    host, name = config.text("FULL_HOSTNAME"), "local" if local else config.text("STARTD_NAME")
    if not name or name.lower() == host.lower():
        return host
    return name if "@" in name.rstrip("@") else f"{name.rstrip('@')}@{host}"


def read_terms(
    config: Config,
    name: str,
    local: bool,
    free_disk_kb: int,
    known: Attributes,
    inventories: Mapping[str, Ad] = {},
) -> Terms:
    """`inventories` has what programs printed of resources. Raises ConfigError."""
    config.check_security()
    resources = Resources({}, {}, {}) if local else read_resources(config, inventories)
    totals = machine_totals(config, free_disk_kb) | resources.totals
    plans = () if local else plan_slots(config, totals, resources.devices)
    slots = tuple(with_attributes(config, plan) for plan in plans)
    known = known | resources.attributes | ({"Name": name} if local else {})
    machine = machine_attributes(config, name, totals, resources.devices, known)
    has_access_point = local or "SCHEDD" in map(str.upper, config.words("DAEMON_LIST"))
    lends_whole_slots = config.boolean("ENABLE_CLAIMABLE_PARTITIONABLE_SLOTS")
    worklife_s = config.integer("CLAIM_WORKLIFE")
    return Terms(
        name=name,
        home=home_of(config),
        home_address=socket_of(config, "ap") if has_access_point else None,
        local=local,
        machine=machine,
        totals=totals,
        devices=resources.devices,
        outside_gpu_memory_mb=config.integer("GPU_OUTSIDE_MEMORY_MAX"),
        gpu_patience_s=config.integer("GPU_RESPONSE_TIMEOUT"),
        slots=slots,
        watches_jobs=watches_jobs(slots),
        watches_owner=watches_owner(machine, slots),
        draining_start=config.expression("DEFAULT_DRAINING_START_EXPR"),
        latches=attribute_names(config, "STARTD_LATCH_EXPRS"),
        shared_attributes=attribute_names(config, "STARTD_SLOT_ATTRS"),
        worklife_s=None if worklife_s < 0 else worklife_s,
        worklife_shields=config.is_set("CLAIM_WORKLIFE"),
        whole_claim_s=config.integer("MAX_PARTITIONABLE_SLOT_CLAIM_TIME") if lends_whole_slots else 0,
        poll_s=max(1, config.integer("POLLING_INTERVAL")),
        first_report_s=max(1, config.integer("STARTER_INITIAL_UPDATE_INTERVAL")),
        report_s=max(1, config.integer("STARTER_UPDATE_INTERVAL")),
        job_attributes=tuple(config.words("STARTD_JOB_ATTRS")),
        wrapper="" if local else _wrapper(config),
        environment=_environment(config, local),
        sets_home=config.boolean("STARTER_SETS_HOME_ENV"),
        thread_variables=tuple(config.words("STARTER_NUM_THREADS_ENV_VARS")),
        renice=0 if local else stored(config, "JOB_RENICE_INCREMENT") or 0,
        keeps_history=not local and bool(config.text("STARTD_HISTORY")),
        user_maps=load_user_maps(config),
    )


def _wrapper(config: Config) -> str:
    path = config.text("USER_JOB_WRAPPER")
    if path and not (os.path.isabs(path) and os.path.isfile(path)):
        raise config.error("USER_JOB_WRAPPER", f"must be the full path of a program, and {path} is not")
    return path


def _environment(config: Config, local: bool) -> dict[str, str]:
    variables = {name: os.environ[name] for name in _POOL_VARIABLES if local and name in os.environ}
    variables["_CONDOR_BIN"] = config.text("BIN")
    if config.is_set("JOB_INHERITS_STARTER_ENVIRONMENT"):
        from kuntur.submit.rules.program import copied_variables  # heavy, and seldom needed

        variables |= copied_variables(config.text("JOB_INHERITS_STARTER_ENVIRONMENT"), os.environ)
    if config.boolean("STARTER_SETS_HOME_ENV") and service_uid() is None:
        with suppress(KeyError):  # a container may run under a bare number
            if os.path.isdir(home := pwd.getpwuid(os.geteuid()).pw_dir):
                variables["HOME"] = home
    return variables | environment(config, "STARTER_JOB_ENVIRONMENT")
