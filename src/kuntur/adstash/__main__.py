import sys

from kuntur.adstash.shell import Adstash
from kuntur.net.role import run

sys.exit(run("adstash", "ADSTASH", Adstash))
