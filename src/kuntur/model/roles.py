"""The names of the processes that a master runs. Each is also the name of its socket and its log."""

from kuntur.model.errors import KunturError

TITLES = {
    "master": "master",
    "ap": "access point",
    "cm": "central manager",
    "ep": "execution point",
    "envoy": "envoy",
    "adstash": "exporter of history",
    "keeper": "keeper",
    "local": "execution point for local jobs",
    "local-keeper": "keeper of local jobs",
}

# By HTCondor's names, as DAEMON_LIST and the commands spell them.
DAEMONS = {"SCHEDD": "ap", "COLLECTOR": "cm", "NEGOTIATOR": "cm", "STARTD": "ep"}

MEASURED = ("cm", "ap", "ep")
"""Those that have metrics."""


def role_named(daemon: str) -> str:
    """The process that HTCondor's name, in any case, stands for."""
    if (role := {"MASTER": "master", **DAEMONS}.get(daemon.upper())) is None:
        raise KunturError(f"there is no daemon {daemon}: name one of MASTER, {', '.join(DAEMONS)}")
    return role
