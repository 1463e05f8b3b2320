"""python -m kuntur.keeper SOCKET"""

import os
import sys

from kuntur.keeper.processes import allow_forks_beside_threads
from kuntur.keeper.server import Keeper


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: python -m kuntur.keeper SOCKET")
    path = os.path.abspath(sys.argv[1])
    allow_forks_beside_threads()
    os.chdir("/")
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    try:
        keeper = Keeper(path)
    except BlockingIOError:
        sys.exit(f"Another keeper is serving {path}.")
    except OSError as error:
        sys.exit(f"The keeper cannot serve {path}: {error}")
    keeper.run()


if __name__ == "__main__":
    main()
