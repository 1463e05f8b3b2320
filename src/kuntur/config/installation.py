"""Where Kuntur is installed, also for the Python of another environment that `kuntur env` serves."""

import os
import sys

import kuntur

# Links beside the package, in the folder that such a Python finds it in.
INTERPRETER_RECORD = "kuntur-interpreter"
COMMANDS_RECORD = "kuntur-commands"


def interpreter() -> str:
    """The Python that has Kuntur's dependencies."""
    return _recorded(INTERPRETER_RECORD) or sys.executable


def commands_folder() -> str:
    if folder := _recorded(COMMANDS_RECORD):
        return folder
    import sysconfig

    user_site = __file__.startswith(sysconfig.get_path("purelib", "posix_user"))
    return sysconfig.get_path("scripts", "posix_user") if user_site else sysconfig.get_path("scripts")


def _recorded(name: str) -> str:
    path = os.path.join(os.path.dirname(kuntur.__path__[0]), name)
    return os.readlink(path) if os.path.islink(path) else ""
