"""What to export and where to, from settings that all start with one name."""

from dataclasses import dataclass, field
from typing import NamedTuple

from kuntur.config import Config, read_text
from kuntur.config.settings import monitoring

NAME = "ADSTASH"
INTERFACES = ("opensearch", "elasticsearch", "jsonfile", "null")
SUFFIXES = tuple(setting.name.removeprefix(f"{NAME}_") for setting in monitoring.ADSTASH)


class Reading(NamedTuple):
    """How the histories of one role are read."""

    names: list[str]
    """Empty for all."""
    records_max: int
    timeout_s: int
    projection: list[str]


@dataclass(frozen=True)
class Engine:
    host: str
    url_prefix: str
    uses_tls: bool
    authorities: str
    login: tuple[str, str] | None = field(repr=False)
    index: str
    timeout_s: int


class Settings(NamedTuple):
    kinds: list[str]
    """Those of schedd, epoch and startd that are wanted."""
    ad_file: str
    pools: list[str]
    readings: dict[str, Reading]
    """By role."""
    interval_s: int
    threads: int
    checkpoint_file: str
    page_records: int
    interface: str
    json_folder: str
    engine: Engine


def read_settings(config: Config, name: str = NAME) -> Settings:
    for suffix in SUFFIXES if name.upper() != NAME else ():
        default = config.default(f"{NAME}_{suffix}".lower()) or ""
        config.given_defaults[f"{name}_{suffix}".lower()] = config.expand(default)
    switches = {"schedd": "SCHEDD", "epoch": "SCHEDD_JOB_EPOCH", "startd": "STARTD"}
    interface = config.text(f"{name}_INTERFACE").lower()
    if interface not in INTERFACES:
        raise config.error(f"{name}_INTERFACE", f"must be one of {', '.join(INTERFACES)}")
    return Settings(
        kinds=[kind for kind, switch in switches.items() if config.boolean(f"{name}_{switch}_HISTORY")],
        ad_file=config.text(f"{name}_AD_FILE"),
        pools=config.words(f"{name}_READ_POOLS"),
        readings={"ap": _reading(config, name, "SCHEDD"), "ep": _reading(config, name, "STARTD")},
        interval_s=max(1, config.integer(f"{name}_SAMPLE_INTERVAL")),
        threads=max(1, config.integer(f"{name}_NUM_THREADS")),
        checkpoint_file=config.text(f"{name}_CHECKPOINT_FILE"),
        page_records=max(1, config.integer(f"{name}_SE_BUNCH_SIZE")),
        interface=interface,
        json_folder=config.text(f"{name}_JSON_DIR") or ".",
        engine=_engine(config, f"{name}_SE"),
    )


def _reading(config: Config, name: str, daemon: str) -> Reading:
    names = config.words(f"{name}_READ_{daemon}S")
    return Reading(
        [] if "*" in names else names,
        max(0, config.integer(f"{name}_{daemon}_HISTORY_MAX_ADS")),
        max(1, config.integer(f"{name}_{daemon}_HISTORY_TIMEOUT")),
        config.words(f"{name}_{daemon}_HISTORY_PROJECTION"),
    )


def _engine(config: Config, name: str) -> Engine:
    user, password = config.text(f"{name}_USERNAME"), ""
    if path := config.text(f"{name}_PASSWORD_FILE"):
        try:
            password = read_text(path).partition("\n")[0].removesuffix("\r")
        except OSError as error:
            raise config.error(f"{name}_PASSWORD_FILE", f"cannot be read: {error.strerror}") from None
    return Engine(
        config.text(f"{name}_HOST"),
        config.text(f"{name}_URL_PREFIX"),
        config.boolean(f"{name}_USE_HTTPS"),
        config.text(f"{name}_CA_CERTS"),
        (user, password) if user else None,
        config.text(f"{name}_INDEX_NAME"),
        max(1, config.integer(f"{name}_TIMEOUT")),
    )
