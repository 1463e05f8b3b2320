"""python -m kuntur.keeper SOCKET"""

import fcntl
import os
import socket
import sys
from contextlib import suppress

from kuntur.keeper import marks, processes
from kuntur.keeper.server import Keeper


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: python -m kuntur.keeper SOCKET")
    path = os.path.abspath(sys.argv[1])
    os.chdir("/")
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    listener = socket.socket(socket.AF_UNIX)
    try:
        # A record lock, which a child that is stuck before its exec does not share.
        fcntl.lockf(os.open(f"{path}.lock", os.O_WRONLY | os.O_CREAT, 0o600), fcntl.LOCK_EX | fcntl.LOCK_NB)
        marks.end_jobs(path)
        processes.adopt_orphans()
        with suppress(FileNotFoundError):
            os.unlink(path)
        listener.bind(path)
        os.chmod(path, 0o600)
        listener.listen()
    except BlockingIOError:
        sys.exit(f"Another keeper is serving {path}.")
    except OSError as error:
        sys.exit(f"The keeper cannot serve {path}: {error}")
    Keeper(path, listener).run()


if __name__ == "__main__":
    main()
