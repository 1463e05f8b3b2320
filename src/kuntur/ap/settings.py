"""Reading the access point's settings out of the configuration."""

import os
import re

from kuntur.ap.core.settings import Requirement, Rule, Settings
from kuntur.ap.formats import JOBS_FOLDER
from kuntur.ap.routing import read_routing
from kuntur.classad import Ad, Expr, parse, parse_stored, unparse
from kuntur.config import Config, ConfigError, read_text
from kuntur.config.addresses import access_point_name, home_of, public_address
from kuntur.eventlog import Format, Style
from kuntur.model.service import service_uid, user_name
from kuntur.submit.site import command_examples
from kuntur.transform import job_transforms, load_user_maps

HELP_CHARS_MAX = 64 << 10


def read_settings(config: Config) -> Settings:
    log_style = _style(config, "DEFAULT_USERLOG_FORMAT_OPTIONS", Style())
    global_style = Style(Format.XML) if config.boolean("EVENT_LOG_USE_XML") else Style()
    return Settings(
        name=access_point_name(config),
        host=config.text("FULL_HOSTNAME"),
        address=public_address(config, "ap"),
        home=home_of(config),
        jobs_folder=os.path.join(config.text("SPOOL"), JOBS_FOLDER),
        uid_domain=config.text("UID_DOMAIN"),
        is_shared=service_uid() is not None,
        email_domain=config.text("EMAIL_DOMAIN"),
        superusers=_superusers(config),
        jobs_per_submission_max=config.integer("MAX_JOBS_PER_SUBMISSION"),
        jobs_per_owner_max=config.integer("MAX_JOBS_PER_OWNER"),
        jobs_max=config.integer("MAX_JOBS_SUBMITTED"),
        running_max=config.integer("MAX_JOBS_RUNNING"),
        scheduler_jobs_per_owner_max=config.integer("MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER"),
        claims_whole_slots=config.boolean("ENABLE_CLAIMABLE_PARTITIONABLE_SLOTS"),
        known_users_only=config.boolean("ALLOW_SUBMIT_FROM_KNOWN_USERS_ONLY"),
        start_count=max(1, config.integer("JOB_START_COUNT")),
        start_delay_s=config.real("JOB_START_DELAY"),
        next_start_delay_max_s=config.real("MAX_NEXT_JOB_START_DELAY"),
        start_local=config.expression("START_LOCAL_UNIVERSE"),
        start_scheduler=config.expression("START_SCHEDULER_UNIVERSE"),
        start_vanilla=config.expression("START_VANILLA_UNIVERSE"),
        cool_down=config.expression("SYSTEM_ON_VACATE_COOL_DOWN"),
        releases_max=config.integer("SYSTEM_MAX_RELEASES"),
        allows_ssh=config.expression("SCHEDD_ENABLE_SSH_TO_JOB"),
        periodic_interval_s=max(1.0, config.real("PERIODIC_EXPR_INTERVAL")),
        rules={effect: _rules(config, effect) for effect in ("hold", "release", "remove", "vacate")},
        transforms=tuple(job_transforms(config)),
        requirements=_requirements(config),
        routing=read_routing(config),
        grid_jobs_max=config.integer("GRIDMANAGER_MAX_SUBMITTED_JOBS_PER_RESOURCE"),
        grid_poll_max_s=config.integer("GRIDMANAGER_JOB_PROBE_INTERVAL"),
        batch_setup=config.text("BATCH_SETUP"),
        user_maps=load_user_maps(config),
        immutable_attrs=_keys(config, "IMMUTABLE_JOB_ATTRS"),
        protected_attrs=_keys(config, "PROTECTED_JOB_ATTRS") | _enforcing(config),
        secure_attrs=_keys(config, "SECURE_JOB_ATTRS"),
        attributes=_attributes(config),
        submit_commands=_submit_commands(config),
        submit_help=_submit_help(config),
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
    settings = [*(f"{unnamed}_{name}" for name in config.distinct_words(f"{unnamed}_NAMES")), unnamed]
    config.notices += [
        str(config.error(f"{unnamed}_NAMES", f"lists a rule, but {setting} is not set"))
        for setting in settings[:-1]
        if not config.text(setting)
    ]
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


def _requirements(config: Config) -> tuple[Requirement, ...]:
    requirements = []
    for name in config.distinct_words("SUBMIT_REQUIREMENT_NAMES"):
        setting = f"SUBMIT_REQUIREMENT_{name}"
        if name.upper() != "NAMES" and (condition := config.expression(setting)):
            reason, is_warning = _reason(config, f"{setting}_REASON"), config.boolean(f"{setting}_IS_WARNING")
            requirements.append(Requirement(name, condition, reason, is_warning))
        else:
            complaint = f"lists {name}, but {setting} is not set"
            config.notices.append(str(config.error("SUBMIT_REQUIREMENT_NAMES", complaint)))
    return tuple(requirements)


def _reason(config: Config, setting: str) -> Expr | None:
    """Words that lack their quotes are still what the site wants to say."""
    try:
        return config.expression(setting)
    except ConfigError as error:
        config.notices.append(f"{error}; it is taken for plain text")
        return parse(unparse(config.text(setting)))


def _keys(config: Config, setting: str) -> frozenset[str]:
    return frozenset(name.lower() for each in (setting, f"SYSTEM_{setting}") for name in config.words(each))


def _enforcing(config: Config) -> set[str]:
    """The attributes by whose editing a user could slip a limit that is in force."""
    counts = {"numholds"} if config.integer("SYSTEM_MAX_RELEASES") >= 0 else set()
    return counts | ({"jobcooldownexpiration"} if config.text("SYSTEM_ON_VACATE_COOL_DOWN") else set())


def _attributes(config: Config) -> Ad:
    ad = Ad()
    for name in config.words("SCHEDD_ATTRS"):
        if config.expression(name):
            ad[name] = parse_stored(config.text(name), old=True)
    return ad


def _submit_commands(config: Config) -> str:
    text = config.text("EXTENDED_SUBMIT_COMMANDS")
    try:
        command_examples(text)
    except ConfigError as error:
        raise ConfigError(f"{config.origin('EXTENDED_SUBMIT_COMMANDS')}: {error}") from None
    return text


def _submit_help(config: Config) -> str:
    """A URL, or the text of a file, which a client on another machine could not read."""
    place = config.text("EXTENDED_SUBMIT_HELPFILE")
    if not place or re.match(r"[\w+.-]+://", place):
        return place
    try:
        return read_text(place)[:HELP_CHARS_MAX].rstrip()
    except OSError as error:
        config.notices.append(
            str(config.error("EXTENDED_SUBMIT_HELPFILE", f"cannot be read: {error.strerror}"))
        )
        return ""


def _style(config: Config, setting: str, base: Style) -> Style:
    try:
        return base.with_options(config.text(setting))
    except ValueError as error:
        raise config.error(setting, f"is wrong: {error}") from None
