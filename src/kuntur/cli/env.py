"""`kuntur env`"""

import os
import shlex
import sys
import zlib

from kuntur.config.detected import personal_home


def env() -> None:
    """Put Kuntur's commands and Python API first, in this shell: eval "$(kuntur env)"."""
    from kuntur.master import shim

    installation = f"{zlib.crc32(os.fsencode(sys.prefix)):08x}"
    folder = os.path.join(personal_home(os.environ), "env", installation)
    for name, value in shim.make(folder, os.environ).items():
        print(f"export {name}={shlex.quote(value)}")
