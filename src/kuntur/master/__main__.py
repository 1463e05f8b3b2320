"""python -m kuntur.master [--detach]

With --detach it goes into the background, and closes its standard streams once the pool has started.
Until then it prints there only why the pool cannot start.
"""

import os
import sys

from kuntur.config import load
from kuntur.keeper.processes import allow_forks_beside_threads
from kuntur.master.child import CANNOT_START
from kuntur.master.folders import AlreadyRunning, redirect_streams
from kuntur.master.loop import Master
from kuntur.model.errors import KunturError


def main() -> int:
    detach = sys.argv[1:] == ["--detach"]
    if sys.argv[1:] and not detach:
        sys.exit("usage: python -m kuntur.master [--detach]")
    if detach:
        if os.fork():
            os._exit(0)
        os.setsid()
    allow_forks_beside_threads()
    _leave_folder()
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    try:
        master = Master(load("MASTER"))
        output = master.folders.log_path("master.out")
        master.run(on_started=lambda: redirect_streams(output) if detach else None)
    except (KunturError, OSError) as error:
        if detach and isinstance(error, AlreadyRunning):
            return 0
        print(error, file=sys.stderr)
        return CANNOT_START
    return 0


def _leave_folder() -> None:
    """Hold no folder of the caller's, and let the roles find the same files from elsewhere."""
    for name in ("CONDOR_CONFIG", "KUNTUR_HOME"):
        value = os.environ.get(name)
        if value and value != "ONLY_ENV" and not value.endswith("|"):
            os.environ[name] = os.path.abspath(value)
    os.chdir("/")


if __name__ == "__main__":
    sys.exit(main())
