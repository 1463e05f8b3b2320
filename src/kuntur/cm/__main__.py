import sys

from kuntur.cm.shell import CentralManager
from kuntur.net.role import run

sys.exit(run("cm", "COLLECTOR", CentralManager))
