"""Kuntur: high-throughput computing that runs HTCondor's submit files."""

__version__ = "0.1.0"

# The HTCondor release whose languages and output Kuntur follows. Tools parse it out of condor_version.
HTCONDOR_VERSION = "25.7.2"
