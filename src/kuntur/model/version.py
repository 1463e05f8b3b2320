"""The two lines that condor_version prints and that ads carry. Tools parse them."""

import os

from kuntur import HTCONDOR_VERSION, __version__

CONDOR_VERSION = f"$CondorVersion: {HTCONDOR_VERSION} 2026-12-25 BuildID: Kuntur-{__version__} $"
CONDOR_PLATFORM = f"$CondorPlatform: {os.uname().machine.upper()}-{os.uname().sysname} $"
