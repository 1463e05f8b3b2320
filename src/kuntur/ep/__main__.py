"""`python -m kuntur.ep [--local]`, as the master starts it."""

import sys

from kuntur.net.importing import quick_imports

with quick_imports():
    from kuntur.ep.shell import Shell
    from kuntur.net.role import run

if __name__ == "__main__":
    local = sys.argv[1:] == ["--local"]
    sys.exit(run("local" if local else "ep", "STARTD", lambda config: Shell(config, local)))
