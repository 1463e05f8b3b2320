import sys

from kuntur.envoy.shell import Envoy
from kuntur.net.role import run

sys.exit(run("envoy", "MASTER", Envoy))
