"""condor_token_create, condor_token_fetch and condor_token_list"""

import json
import os
import sys

from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.cli.condor.selecting import POOL, central_manager
from kuntur.client import tokens
from kuntur.config import load
from kuntur.config.addresses import pool_address
from kuntur.model.errors import KunturError

_ISSUING = (
    Option("a|uthz", "LEVEL", "limit the token to this level; may be repeated"),
    Option("l|ifetime", "SECONDS", "how long it lasts; by default, or if negative, as long as it may"),
    Option("t|oken", "NAME", "save it under this name in SEC_TOKEN_DIRECTORY, and print nothing"),
    Option("f|ile", "FILE", "save it in this file, and print nothing"),
    POOL,
    *unsupported("k|ey", "d|ebug"),
)


@command(
    "condor_token_create",
    "-identity USER@DOMAIN [options]",
    (Option("i|dentity", "USER@DOMAIN", "who its holder will be"), *_ISSUING),
)
def create(arguments: Arguments) -> int:
    if not arguments.value("identity"):
        raise UsageError("give the token's -identity")
    return _issue(arguments, arguments.value("identity"))


@command(
    "condor_token_fetch",
    "[options]",
    (
        *_ISSUING,
        Option("n|ame", "HOST", "makes no difference, since a token is good throughout its pool"),
        Option("ty|pe", "DAEMON", "nor does this"),
    ),
)
def fetch(arguments: Arguments) -> int:
    return _issue(arguments, None)


@command("condor_token_list", "[options]", (Option("d|ir", "FOLDER", "in place of SEC_TOKEN_DIRECTORY"),))
def list_(arguments: Arguments) -> int:
    config, status = load(), 0
    folder = arguments.value("dir") or tokens.user_folder(config)
    for path in config.files_in(folder) if "dir" in arguments or os.path.exists(folder) else []:
        for token in tokens.tokens_in(path):
            try:
                header, claims = tokens.claims_of(token)
            except ValueError:
                print(f"Error: {path} has a line that is not a token", file=sys.stderr)
                status = 1
                continue
            claims.pop("ca", None)  # the pool's certificate, of which `kid` is a digest
            shown = [json.dumps(each, separators=(",", ":"), sort_keys=True) for each in (header, claims)]
            print(f"Header: {shown[0]} Payload: {shown[1]} File: {path}")
    return status


def _issue(arguments: Arguments, identity: str | None) -> int:
    config, name, path = load(), arguments.value("token"), arguments.value("file")
    if arguments.positionals:
        raise UsageError(f"unexpected {arguments.positionals[0]}")
    if name and (path or "/" in name):
        raise UsageError("-token takes a name with no folder, and does not go with -file")
    if not pool_address(config) and "pool" not in arguments:
        raise KunturError("this pool is one machine's alone, and has no tokens; see `kuntur pool init`")
    lifetime = arguments.integer("lifetime")
    body = {
        "identity": identity,
        "scopes": arguments.values("authz"),
        "lifetime": None if lifetime is None or lifetime < 0 else lifetime,
    }
    token = central_manager(config, arguments).connection.call("POST", "/v1/tokens", body)["token"]
    if name or path:
        tokens.save(path or os.path.join(tokens.user_folder(config), name or ""), token)
    else:
        print(token)
    return 0
