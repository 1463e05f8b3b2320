"""Reading the configuration into the terms that the core works by."""

import os
import pwd
from contextlib import suppress

from kuntur.config import Config
from kuntur.ep.attributes import Attributes, machine_attributes, stored, with_attributes
from kuntur.ep.core.terms import Terms
from kuntur.ep.layout import machine_totals, plan_slots
from kuntur.model.arguments import split_environment, split_plain_environment
from kuntur.model.service import service_uid
from kuntur.transform import load_user_maps

# The access point's own jobs run its commands, which find the pool by these.
_POOL_VARIABLES = ("CONDOR_CONFIG", "KUNTUR_HOME")


def name_of(config: Config, local: bool) -> str:
    host, name = config.text("FULL_HOSTNAME"), "local" if local else config.text("STARTD_NAME")
    if not name or name.lower() == host.lower():
        return host
    return name if "@" in name.rstrip("@") else f"{name.rstrip('@')}@{host}"


def read_terms(config: Config, name: str, local: bool, free_disk_kb: int, known: Attributes) -> Terms:
    """Raises ConfigError."""
    config.check_security()
    totals = machine_totals(config, free_disk_kb)
    has_access_point = local or "SCHEDD" in map(str.upper, config.words("DAEMON_LIST"))
    worklife_s = config.integer("CLAIM_WORKLIFE")
    return Terms(
        name=name,
        home=f"{os.uname().nodename}:{config.text('LOCAL_DIR')}",
        home_address=os.path.join(config.text("DAEMON_SOCKET_DIR"), "ap") if has_access_point else None,
        local=local,
        machine=machine_attributes(config, name, totals, (known | {"Name": name}) if local else known),
        slots=() if local else tuple(with_attributes(config, plan) for plan in plan_slots(config, totals)),
        worklife_s=None if worklife_s < 0 else worklife_s,
        worklife_shields=config.is_set("CLAIM_WORKLIFE"),
        poll_s=max(1, config.integer("POLLING_INTERVAL")),
        first_report_s=max(1, config.integer("STARTER_INITIAL_UPDATE_INTERVAL")),
        report_s=max(1, config.integer("STARTER_UPDATE_INTERVAL")),
        job_attributes=tuple(config.words("STARTD_JOB_ATTRS")),
        environment=_environment(config, local),
        sets_home=config.boolean("STARTER_SETS_HOME_ENV"),
        thread_variables=tuple(config.words("STARTER_NUM_THREADS_ENV_VARS")),
        renice=0 if local else stored(config, "JOB_RENICE_INCREMENT") or 0,
        keeps_history=not local and bool(config.text("STARTD_HISTORY")),
        user_maps=load_user_maps(config),
    )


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
    text = config.text("STARTER_JOB_ENVIRONMENT")
    try:
        if len(text) > 1 and text[0] == text[-1] == '"':
            return variables | split_environment(text[1:-1].replace('""', '"'))
        return variables | split_plain_environment(text)
    except ValueError as error:
        raise config.error("STARTER_JOB_ENVIRONMENT", f"is not an environment: {error}") from None
