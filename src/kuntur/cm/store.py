"""The file that keeps the accounts. It is replaced whole, so a crash leaves the old or the new."""

import os
import time

import msgspec

from kuntur.cm.core.books import Saved
from kuntur.model.errors import KunturError
from kuntur.model.files import replace_file
from kuntur.model.formats import refuse_if_newer

ACCOUNTS_FILE = "accounts.json"
FORMAT = 1


class _Header(msgspec.Struct):
    format: int


def read_accounts(folder: str) -> Saved | None:
    path = os.path.join(folder, ACCOUNTS_FILE)
    try:
        with open(path, "rb") as file:
            content = file.read()
        refuse_if_newer(path, msgspec.json.decode(content, type=_Header).format, FORMAT)
        return msgspec.json.decode(content, type=Saved)
    except FileNotFoundError:
        return None
    except (OSError, msgspec.DecodeError) as error:
        advice = "Restore it with `kuntur pool restore`, or remove it to start all accounts afresh"
        raise KunturError(f"Cannot read the accounts in {path}: {error}. {advice}") from None


def encode(saved: Saved) -> bytes:
    return msgspec.json.encode({"format": FORMAT} | msgspec.structs.asdict(saved))


def replace_accounts(spool: str, saved: Saved) -> str | None:
    """The central manager must not be running. Returns where the old accounts are kept, if there were any."""
    path = os.path.join(spool, ACCOUNTS_FILE)
    aside = path + time.strftime(".replaced.%Y%m%dT%H%M%S") if os.path.lexists(path) else None
    if aside:
        os.rename(path, aside)
    write_accounts(spool, encode(saved))
    return aside


def write_accounts(folder: str, content: bytes) -> None:
    # Root restores, and the central manager must be able to read the result.
    owner = os.stat(folder).st_uid if os.geteuid() == 0 else -1
    replace_file(os.path.join(folder, ACCOUNTS_FILE), content, owner=owner)
