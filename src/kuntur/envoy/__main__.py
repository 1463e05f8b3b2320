import sys

from kuntur.net.importing import quick_imports

with quick_imports():
    from kuntur.envoy.shell import Envoy
    from kuntur.net.role import run

sys.exit(run("envoy", "MASTER", Envoy))
