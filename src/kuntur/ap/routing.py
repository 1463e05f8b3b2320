"""Reading the job router's routes out of the configuration."""

import sys

from kuntur.ap.core.settings import Route, Routing
from kuntur.classad import ParseError, parse, truth
from kuntur.config import Config, ConfigError
from kuntur.grid.terms import Resource
from kuntur.model.errors import Refused
from kuntur.model.states import Universe
from kuntur.transform import Transform, configured_transform

_UNSUPPORTED = (
    "failureratethreshold", "jobfailuretest", "sendidtokens", "usesharedx509userproxy",
    "sharedx509userproxy", "jobshouldbesandboxed", "overrideroutingentry",
)  # fmt: skip
_UNIVERSES = {key: int(each) for each in Universe for key in (each.name.lower(), str(each.value))}


def read_routing(config: Config) -> Routing | None:
    if "JOB_ROUTER" not in map(str.upper, config.words("DAEMON_LIST")):
        return None
    return Routing(
        config.text("JOB_ROUTER_NAME"),
        config.expression("JOB_ROUTER_SOURCE_JOB_CONSTRAINT"),
        _transforms(config, "PRE"),
        tuple(_route(config, name) for name in config.distinct_words("JOB_ROUTER_ROUTE_NAMES")),
        _transforms(config, "POST"),
        _limit(config.integer("JOB_ROUTER_MAX_JOBS")),
        max(1, config.integer("JOB_ROUTER_POLLING_PERIOD")),
    )


def _transforms(config: Config, when: str) -> tuple[Transform, ...]:
    names = config.distinct_words(f"JOB_ROUTER_{when}_ROUTE_TRANSFORM_NAMES")
    return tuple(configured_transform(config, "JOB_ROUTER_TRANSFORM_", name) for name in names)


def _route(config: Config, name: str) -> Route:
    transform, setting = configured_transform(config, "JOB_ROUTER_ROUTE_", name), f"JOB_ROUTER_ROUTE_{name}"
    given = {each.name.lower(): each for each in transform.assignments}
    config.notices += [
        f"{each.origin}: {each.name} is not supported by Kuntur, and has no effect"
        for key, each in given.items()
        if key in _UNSUPPORTED
    ]

    def text(key: str, default: str = "") -> str:
        return config.expand(given[key].value).strip() if key in given else default

    def number(key: str, default: str) -> int:
        try:
            return _limit(int(text(key, str(config.integer(default)))))
        except ValueError:
            raise ConfigError(f"{given[key].name} must be a whole number", given[key].origin) from None

    universe = _UNIVERSES.get((transform.universe or text("targetuniverse", "grid")).lower())
    if universe is None:
        raise config.error(setting, "names a UNIVERSE that does not exist")
    resource = text("gridresource").strip('"')
    try:
        is_in_place = truth(parse(text("editjobinplace", "false")).evaluate())
        if resource:
            Resource.parse(resource)
    except (ParseError, Refused) as error:
        raise config.error(setting, f"is wrong: {error}") from None
    if is_in_place is None:
        raise config.error(setting, "must have true or false as its EditJobInPlace")
    jobs_max = number("maxjobs", "JOB_ROUTER_DEFAULT_MAX_JOBS_PER_ROUTE")
    idle_max = number("maxidlejobs", "JOB_ROUTER_DEFAULT_MAX_IDLE_JOBS_PER_ROUTE")
    return Route(name, transform, universe, resource, jobs_max, idle_max, is_in_place)


def _limit(number: int) -> int:
    return sys.maxsize if number < 0 else number
