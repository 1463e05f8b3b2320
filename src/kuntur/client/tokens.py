"""A user's files of tokens, one token a line."""

import base64
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from kuntur.config import Config
from kuntur.config.detected import user_home


def user_folder(config: Config) -> str:
    return config.text("SEC_TOKEN_DIRECTORY") or os.path.join(
        user_home(config.environ), ".condor", "tokens.d"
    )


def tokens_in(path: str) -> list[str]:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        lines = [line.strip() for line in file]
    return [line for line in lines if line and not line.startswith("#")]


def saved_tokens(config: Config) -> Iterator[str]:
    """Those in the user's folder. A file that cannot be read, as sudo leaves one, hides no others."""
    with suppress(FileNotFoundError, PermissionError):
        for path in config.files_in(user_folder(config)):
            with suppress(OSError):
                yield from tokens_in(path)


def claims_of(token: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Its header and its claims, unchecked. Raises ValueError."""
    header, claims, _ = token.split(".")
    try:
        found = [json.loads(base64.urlsafe_b64decode(part + "==")) for part in (header, claims)]
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not all(isinstance(each, dict) for each in found):
        raise ValueError("it is not a JWT")
    return found[0], found[1]


def save(path: str, token: str) -> None:
    """In place of what the file held."""
    os.makedirs(os.path.dirname(os.path.abspath(path)), 0o700, exist_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        os.fchmod(file.fileno(), 0o600)
        print(token, file=file)
