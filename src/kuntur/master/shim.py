"""A folder for PATH and PYTHONPATH that exposes Kuntur alone, to a Python of any environment.

HTCondor's own wheel owns the names of its modules, so Kuntur installs none of them: here they win.
"""

import os
from collections.abc import Mapping
from importlib.util import find_spec

import kuntur
from kuntur.aliases import PACKAGES, PCRE2_RECORD
from kuntur.config.installation import COMMANDS_RECORD, INTERPRETER_RECORD, commands_folder, interpreter
from kuntur.model.files import replace_file

_COMMAND_PREFIXES = ("condor_", "classad_", "kuntur", "htcondor")
_ALIAS = """\
import sys

if sys.version_info < (3, 11):
    raise ImportError("Kuntur's %s needs Python 3.11 or later, and %s is older" % (__name__, sys.executable))

from kuntur.aliases import stand_in

stand_in(__name__)
"""


def make(folder: str, environ: Mapping[str, str]) -> dict[str, str]:
    """Make or refresh it, also while it is in use. Returns PATH and PYTHONPATH with it in front."""
    package = os.path.realpath(kuntur.__path__[0])
    installed = commands_folder()
    commands, modules = os.path.join(folder, "bin"), os.path.join(folder, "python")
    for path in (commands, modules):
        os.makedirs(path, exist_ok=True)
    for name in os.listdir(installed):
        if name.startswith(_COMMAND_PREFIXES):
            _link(os.path.join(commands, name), os.path.join(installed, name))
    _link(os.path.join(modules, "kuntur"), package)
    _link(os.path.join(modules, INTERPRETER_RECORD), interpreter())
    _link(os.path.join(modules, COMMANDS_RECORD), installed)
    if (pcre2 := find_spec("pcre2")) and pcre2.origin:
        _link(os.path.join(modules, PCRE2_RECORD), os.path.dirname(os.path.dirname(pcre2.origin)))
    for name in PACKAGES:
        replace_file(os.path.join(modules, f"{name}.py"), _ALIAS.encode(), is_durable=False)
    return {
        "PATH": _in_front(commands, environ.get("PATH", os.defpath)),
        "PYTHONPATH": _in_front(modules, environ.get("PYTHONPATH", "")),
    }


def _link(path: str, target: str) -> None:
    os.symlink(target, unfinished := f"{path}.{os.getpid()}")
    os.replace(unfinished, path)


def _in_front(folder: str, search_path: str) -> str:
    others = [each for each in search_path.split(os.pathsep) if each != folder] if search_path else []
    return os.pathsep.join([folder, *others])
