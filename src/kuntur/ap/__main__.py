import sys

from kuntur.net.importing import quick_imports

with quick_imports():
    from kuntur.ap.shell import AccessPoint
    from kuntur.net.role import run

sys.exit(run("ap", "SCHEDD", AccessPoint))
