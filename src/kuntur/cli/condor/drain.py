"""condor_drain"""

from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.cli.condor.selecting import POOL
from kuntur.client.machines import role_at
from kuntur.config import load

_WAYS = (
    Option("g|raceful", "", "let jobs have their retirement time (the default)"),
    Option("q|uick", "", "warn jobs now, and give them their vacate time"),
    Option("f|ast", "", "kill jobs at once"),
)
_ENDS = (
    Option("resu|me-on-completion", "", "take jobs again once it is empty"),
    Option("rest|art-on-completion", "", "restart the execution point then"),
    Option("rec|onfig-on-completion", "", "read the configuration again, and resume"),
    Option("e|xit-on-completion", "", "turn the execution point off"),
)
_OPTIONS = (
    *_WAYS,
    *_ENDS,
    Option("rea|son", "TEXT", "shown as DrainReason"),
    Option("ch|eck", "EXPR", "drain only if this is true of every slot"),
    Option("s|tart", "EXPR", "jobs that may fill the gaps until the others have gone"),
    Option("ca|ncel", "", "stop draining"),
    Option("req|uest-id", "ID", "with -cancel: only the drain that has this DrainingRequestId"),
    Option("verb|ose", "", "print the request's id"),
    POOL,
    *unsupported("d|ebug"),
)


@command("condor_drain", "[options] MACHINE", _OPTIONS)
def main(arguments: Arguments) -> int:
    if len(arguments.positionals) != 1:
        raise UsageError("name one machine")
    if "request-id" in arguments and "cancel" not in arguments:
        raise UsageError("-request-id goes with -cancel")
    (name,) = arguments.positionals
    machine = role_at(load(), "ep", name, arguments.value("pool"))
    if "cancel" in arguments:
        machine.call("POST", "/v1/undrain", {"id": arguments.value("request-id")}, repeatable=False)
        print(f"Sent request to cancel draining on {name}")
        return 0
    how, then = (arguments.last(*(option.name for option in rivals)) for rivals in (_WAYS, _ENDS))
    body = {
        "how": how.name if how else "graceful",
        "then": then.name.partition("-")[0] if then else "stay",
        "reason": arguments.value("reason") or "",
        "check": arguments.value("check"),
        "start": arguments.value("start"),
    }
    answer = machine.call("POST", "/v1/drain", body, repeatable=False)
    print(f"Sent request to drain the startd {name}")
    if "verbose" in arguments:
        print(f"\tRequest id: {answer['id']}")
    return 0
