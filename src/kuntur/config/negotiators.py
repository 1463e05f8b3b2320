"""The negotiators that DAEMON_LIST asks for. All of them live in the central manager's one process."""

import os

from kuntur.config.config import Config


def further_negotiators(config: Config) -> dict[str, str]:
    """By name in DAEMON_LIST: the local name of each that is set to the negotiator's program."""
    found = {}
    for daemon in map(str.upper, config.words("DAEMON_LIST")):
        if daemon != "NEGOTIATOR" and os.path.basename(config.text(daemon)) == "condor_negotiator":
            found[daemon] = config.local_name_in(f"{daemon}_ARGS") or daemon
    return found


def negotiator_views(config: Config) -> dict[str, Config]:
    """The configuration as each negotiator sees it: the first by "", the others by their local names."""
    views = {"": config.seen_by("NEGOTIATOR", config.local_name_in("NEGOTIATOR_ARGS"))}
    return views | {
        name.lower(): config.seen_by("NEGOTIATOR", name) for name in further_negotiators(config).values()
    }
