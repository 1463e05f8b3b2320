"""condor_master"""

import os
import sys

from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.client import personal
from kuntur.config import load
from kuntur.config.loading import LOCAL_NAME_VARIABLE

OPTIONS = (
    Option("f|oreground", "", "stay in the foreground, as under systemd"),
    Option("b|ackground", "", "return once the roles have started (the default)"),
    Option("local|-name", "NAME", "read NAME.SETTING before SETTING, and so do its roles"),
    Option("c|onfig", "FILE", "start from this file, not from CONDOR_CONFIG"),
    Option("pid|file", "FILE", "write the master's process id there"),
    *unsupported("n|ame", "t", "l|og", "p|ort", "r|unfor", "k|ill", "d|ynamic", "a|ppend", "sock"),
)


@command("condor_master", "[options]", OPTIONS)
def main(arguments: Arguments) -> int:
    if arguments.positionals:
        raise UsageError(f"unexpected {arguments.positionals[0]}")
    personal.require_linux()
    for option, variable in (("config", "CONDOR_CONFIG"), ("local-name", LOCAL_NAME_VARIABLE)):
        if value := arguments.value(option):
            os.environ[variable] = value
    last = arguments.last("foreground", "background")
    stays = last is not None and last.name == "foreground"
    pid = os.getpid() if stays else personal.start(load())["pid"]
    if path := arguments.value("pidfile"):
        with open(path, "w") as file:
            print(pid, file=file)
    if stays:
        os.execv(sys.executable, [sys.executable, "-P", "-m", "kuntur.master"])
    return 0
