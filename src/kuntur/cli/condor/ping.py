"""condor_ping"""

from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, unsupported
from kuntur.cli.condor.selecting import POOL
from kuntur.client.machines import role_at
from kuntur.config import load
from kuntur.model.identity import Level, level_named
from kuntur.model.roles import role_named

OPTIONS = (
    Option("n|ame", "HOST", "the machine, or the access point's name"),
    Option("a|ddress", "HOST:PORT", "the address of an access point or a central manager"),
    POOL,
    Option("ty|pe su|bsystem", "DAEMON", "SCHEDD (the default), COLLECTOR, NEGOTIATOR, STARTD or MASTER"),
    Option("q|uiet", "", "print nothing"),
    Option("t|able", "", "print a table"),
    Option("v|erbose", "", "print each level's details"),
    *unsupported("c|onfig", "d|ebug", "l|ong", "f|ormat", "af"),
)
_ROW = "{:>20} {:>14} {:>10} {:>9} {:>8} {}"


@command("condor_ping", "[options] ALL | LEVEL...", OPTIONS)
def main(arguments: Arguments) -> int:
    words = [word.upper() for word in arguments.positionals] or ["READ"]
    levels = list(Level) if "ALL" in words else list(map(level_named, words))
    daemon = (arguments.value("type") or "SCHEDD").upper()
    name = arguments.value("address") or arguments.value("name")
    connection = role_at(load(), role_named(daemon), name, arguments.value("pool"))
    found = connection.call("GET", "/v1/ping")
    who, method, objections = found["identity"], found["method"], found["objections"]
    cipher = "none" if method == "FS" else "TLS"
    form = arguments.last("quiet", "table", "verbose")
    lines = [_ROW.format("Instruction", "Authentication", "Encryption", "Integrity", "Decision", "Identity")]
    if not form or form.name != "table":
        lines.clear()
    for level in levels:
        why = objections.get(level)
        if not form:
            used = f"command using ({cipher}, {cipher}, and {method})"
            lines.append(
                f"{level} {used} "
                + (
                    f"failed as {who}: {why}"
                    if why
                    else f"succeeded as {who} to {daemon.lower()} {name or 'local'}."
                )
            )
        elif form.name == "table":
            lines.append(_ROW.format(level, method, cipher, cipher, "DENY" if why else "ALLOW", who))
        elif form.name == "verbose":
            details = {
                "Instruction": level,
                "Encryption": cipher,
                "Authenticated using": method,
                "Remote Mapping": who,
                "Authorized": f"FALSE ({why})" if why else "TRUE",
            }
            lines += [*(f"{label + ':':<29}{value}" for label, value in details.items()), ""]
    for line in lines:
        print(line)
    return int(any(level in objections for level in levels))
