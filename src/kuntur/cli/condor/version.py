"""condor_version: the two lines in HTCondor's form, or facts about this system."""

from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError
from kuntur.model.version import CONDOR_PLATFORM, CONDOR_VERSION

OPTIONS = (
    Option("a|rch", "", "print the ARCH of this machine"),
    Option("o|psys", "", "print its OPSYS"),
)


def banner() -> str:
    return f"{CONDOR_VERSION}\n{CONDOR_PLATFORM}"


@command("condor_version", "[options]", OPTIONS)
def main(arguments: Arguments) -> int:
    if arguments.positionals:
        raise UsageError(f"unexpected argument {arguments.positionals[0]!r}")
    asked = [option.name for option in OPTIONS if option.name in arguments]
    if not asked:
        print(banner())
        return 0
    from kuntur.config import Config

    detected = Config("TOOL", None, {})
    for name in asked:
        print(detected.text(name))
    return 0
