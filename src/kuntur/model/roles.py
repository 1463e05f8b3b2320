"""The names of the processes that a master runs. Each is also the name of its socket and its log."""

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
