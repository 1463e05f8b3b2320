import sys

from kuntur.ap.shell import AccessPoint
from kuntur.net.role import run

sys.exit(run("ap", "SCHEDD", AccessPoint))
