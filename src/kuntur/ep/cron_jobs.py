"""The programs of STARTD_CRON and BENCHMARKS: how they are configured, and what their output means."""

import os
import re
from typing import NamedTuple

from kuntur.classad import Ad, Expr, parse, quote, unparse
from kuntur.config import Config
from kuntur.ep.core.bulletins import Bulletin
from kuntur.ep.core.events import Gauged
from kuntur.ep.values import arguments, attribute_names, environment

_MODES = ("periodic", "waitforexit", "oneshot", "ondemand")
_UNIT_S = {"": 1, "s": 1, "m": 60, "h": 3600}
_SELECTORS = ("slotmergeconstraint", "slotname", "name", "slottypeid", "slotid")


class CronJob(NamedTuple):
    setting: str
    """What the names of its settings start with."""
    command: tuple[str, ...]
    environment: dict[str, str]
    cwd: str | None
    mode: str
    period_s: float
    prefix: str
    slots: tuple[str, ...]
    condition: Expr | None
    kills: bool
    load: float
    sums: tuple[str, ...]
    peaks: tuple[str, ...]
    hears_reconfig: bool
    reruns: bool

    def bulletin(self, printed: Ad) -> Bulletin:
        attributes = {
            self.prefix + name: each for name, each in printed.items() if name.lower() not in _SELECTORS
        }
        tests = [f"member(TARGET.SlotID, {{{', '.join(self.slots)}}})"] if self.slots else []
        tests += filter(None, [_selection(printed)])
        return Bulletin(attributes, parse(" && ".join(tests)) if tests else None)

    def gauged(self, printed: Ad) -> Gauged:
        def numbers(names: tuple[str, ...], form: str) -> dict[str, float]:
            values = {name: printed.real(form.format(name), -1) for name in names}
            return {name: value for name, value in values.items() if 0 <= value < 1e9}

        seconds, peaks = numbers(self.sums, "Uptime{}Seconds"), numbers(self.peaks, "Uptime{}PeakUsage")
        return Gauged(self.bulletin(printed), seconds, peaks)


def _selection(printed: Ad) -> str | None:
    if (constraint := printed.get("SlotMergeConstraint")) is not None:
        return f"({unparse(constraint)})"
    if name := printed.text("SlotName") or printed.text("Name"):
        return f"substr(TARGET.Name, 0, {len(name)}) == {quote(name)}"
    return next(
        (f"TARGET.{key} == {printed.integer(key)}" for key in ("SlotTypeID", "SlotID") if key in printed),
        None,
    )


class CronTable(NamedTuple):
    jobs: dict[str, CronJob]
    """By a name that is theirs alone."""
    load_max: float
    logs_failures: bool


def read_cron(config: Config) -> CronTable:
    """Raises ConfigError."""
    families = ["STARTD_CRON", *["BENCHMARKS"] * runs_benchmarks(config)]
    jobs = {
        f"{family}_{name}".upper(): _read(config, family, name)
        for family in families
        for name in config.words(f"{family}_JOBLIST")
        if family == "STARTD_CRON" or config.is_set(f"{family}_{name}_EXECUTABLE")  # not the built-in ones
    }
    return CronTable(
        jobs, config.real("STARTD_CRON_MAX_JOB_LOAD"), config.boolean("STARTD_CRON_LOG_NON_ZERO_EXIT")
    )


def runs_benchmarks(config: Config) -> bool:
    expression = config.expression("RUNBENCHMARKS")
    return expression is not None and expression.evaluate() is not False


def _read(config: Config, family: str, name: str) -> CronJob:
    own = f"{family}_{name}"
    if not (executable := config.text(f"{own}_EXECUTABLE")):
        raise config.error(f"{family}_JOBLIST", f"names {name}, but {own}_EXECUTABLE is not set")
    mode = "oneshot" if family == "BENCHMARKS" else config.text(f"{own}_MODE").lower() or "periodic"
    if mode not in _MODES:
        raise config.error(f"{own}_MODE", "must be Periodic, WaitForExit, OneShot or OnDemand")
    if mode == "periodic" and not config.is_set(f"{own}_PERIOD"):
        raise config.error(f"{own}_EXECUTABLE", f"is run periodically, but {own}_PERIOD is not set")
    slots, prefix = tuple(config.words(f"{own}_SLOTS")), "".join(attribute_names(config, f"{own}_PREFIX"))
    if not all(re.fullmatch("[1-9][0-9]{0,5}", slot) for slot in slots):
        raise config.error(f"{own}_SLOTS", "must list the numbers of slots")
    metrics = [word.partition(":") for word in config.words(f"{own}_METRICS")]
    if not all(
        kind.upper() in ("SUM", "PEAK") and re.fullmatch(r"(?a)[A-Za-z]\w{0,80}", each)
        for kind, _, each in metrics
    ):
        raise config.error(f"{own}_METRICS", "must list SUM:Name and PEAK:Name")
    variables = {**os.environ, "STARTD_CRON_NAME": name}
    variables["STARTD_CRON_CONFIG_VAL"] = config.text("STARTD_CRON_CONFIG_VAL")
    return CronJob(
        setting=own,
        command=(executable, *arguments(config, f"{own}_ARGS")),
        environment=variables | environment(config, f"{own}_ENV"),
        cwd=config.get(f"{own}_CWD"),
        mode=mode,
        period_s=max(1.0, _period_s(config, f"{own}_PERIOD")),
        prefix=prefix,
        slots=slots,
        condition=config.expression(f"{own}_CONDITION"),
        kills=config.boolean(f"{own}_KILL"),
        load=config.real(f"{own}_JOB_LOAD", 1.0 if family == "BENCHMARKS" else 0.01),
        sums=tuple(each for kind, _, each in metrics if kind.upper() == "SUM"),
        peaks=tuple(each for kind, _, each in metrics if kind.upper() == "PEAK"),
        hears_reconfig=config.boolean(f"{own}_RECONFIG"),
        reruns=config.boolean(f"{own}_RECONFIG_RERUN"),
    )


def _period_s(config: Config, setting: str) -> float:
    found = re.fullmatch(r"(?ai)([0-9]{1,9})\s*([smh]?)", config.text(setting))
    return int(found[1]) * _UNIT_S[found[2].lower()] if found else config.real(setting)
