"""Reading the access point's settings out of the configuration."""

import os

from kuntur.ap.core.settings import Rule, Settings
from kuntur.config import Config
from kuntur.config.addresses import public_address
from kuntur.eventlog import Format, Style
from kuntur.model.service import service_uid, user_name


def read_settings(config: Config) -> Settings:
    host = config.text("FULL_HOSTNAME")
    name = config.text("SCHEDD_NAME") or host
    log_style = _style(config, "DEFAULT_USERLOG_FORMAT_OPTIONS", Style())
    global_style = Style(Format.XML) if config.boolean("EVENT_LOG_USE_XML") else Style()
    return Settings(
        name=name if name == host or "@" in name else f"{name}@{host}",
        host=host,
        address=public_address(config, "ap"),
        home=f"{os.uname().nodename}:{config.text('LOCAL_DIR')}",
        uid_domain=config.text("UID_DOMAIN"),
        is_shared=service_uid() is not None,
        email_domain=config.text("EMAIL_DOMAIN"),
        superusers=_superusers(config),
        jobs_per_submission_max=config.integer("MAX_JOBS_PER_SUBMISSION"),
        jobs_per_owner_max=config.integer("MAX_JOBS_PER_OWNER"),
        running_max=config.integer("MAX_JOBS_RUNNING"),
        start_count=max(1, config.integer("JOB_START_COUNT")),
        start_delay_s=config.real("JOB_START_DELAY"),
        next_start_delay_max_s=config.real("MAX_NEXT_JOB_START_DELAY"),
        start_local=config.expression("START_LOCAL_UNIVERSE"),
        start_scheduler=config.expression("START_SCHEDULER_UNIVERSE"),
        periodic_interval_s=max(1.0, config.real("PERIODIC_EXPR_INTERVAL")),
        rules={effect: _rules(config, effect) for effect in ("hold", "release", "remove", "vacate")},
        graceful_removal=config.boolean("GRACEFULLY_REMOVE_JOBS"),
        machine_attrs=tuple(config.words("SYSTEM_JOB_MACHINE_ATTRS")),
        log_style=log_style,
        global_log=config.text("EVENT_LOG"),
        global_log_style=_style(config, "EVENT_LOG_FORMAT_OPTIONS", global_style),
        global_log_attrs=tuple(config.words("EVENT_LOG_JOB_AD_INFORMATION_ATTRS")),
    )


def _superusers(config: Config) -> frozenset[str]:
    own_domain = f"@{config.text('UID_DOMAIN')}"
    named = (name.removesuffix(own_domain) for name in config.words("QUEUE_SUPER_USERS"))
    return frozenset([user_name(0), user_name(os.geteuid()), *named])


def _rules(config: Config, effect: str) -> tuple[Rule, ...]:
    unnamed = f"SYSTEM_PERIODIC_{effect.upper()}"
    settings = [*(f"{unnamed}_{name}" for name in config.words(f"{unnamed}_NAMES")), unnamed]
    return tuple(
        Rule(
            setting,
            condition,
            config.expression(f"{setting}_REASON"),
            config.expression(f"{setting}_SUBCODE"),
        )
        for setting in settings
        if (condition := config.expression(setting)) and str(condition) != "false"
    )


def _style(config: Config, setting: str, base: Style) -> Style:
    try:
        return base.with_options(config.text(setting))
    except ValueError as error:
        raise config.error(setting, f"is wrong: {error}") from None
