import sys

from kuntur.net.importing import quick_imports

with quick_imports():
    from kuntur.cm.shell import CentralManager
    from kuntur.net.role import run

sys.exit(run("cm", "COLLECTOR", CentralManager))
