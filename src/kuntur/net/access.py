"""Who may use which level: ALLOW_* and DENY_*, within what a credential's scopes permit."""

import asyncio
import contextlib
import fnmatch
import functools
import ipaddress
import socket
import time
from typing import NamedTuple

from kuntur.config import Config
from kuntur.model.errors import Refused
from kuntur.model.identity import MACHINE_USER, Identity, Level, implied

LOOKUP_S, LOOKUP_KEPT_S = 5, 300
_SPELLINGS = dict.fromkeys(("TOKEN", "TOKENS", "IDTOKEN"), "IDTOKENS") | {"SCITOKEN": "SCITOKENS"}


class _Entry(NamedTuple):
    user: str
    host: str

    @property
    def needs_names(self) -> bool:
        return _network(self.host) is None and bool(self.host.strip("0123456789.*"))

    def matches(self, identity: Identity, address: str, names: frozenset[str]) -> bool:
        user, _, domain = identity.name.partition("@")
        if not _is_like(f"{user}@{domain.lower()}", self.user):
            return False
        if network := _network(self.host):
            return ipaddress.ip_address(address) in network
        return any(_is_like(name, self.host) for name in (names if self.needs_names else [address]))


class Access:
    def __init__(self, config: Config) -> None:
        self._allow = {level: _entries(config, f"ALLOW_{level}") for level in Level}
        self._naming_vouchers = {
            Level.VOUCH: self._allow[Level.VOUCH],
            Level.DAEMON: [entry for entry in self._allow[Level.DAEMON] if not entry.user.startswith("*@")],
        }
        self._deny = {level: _entries(config, f"DENY_{level}") for level in Level}
        entries = [entry for rules in (self._allow, self._deny) for each in rules.values() for entry in each]
        self._hosts = frozenset(entry.host for entry in entries if entry.needs_names)
        self._methods = {level: _methods(config, level) for level in Level}
        self._own_name = config.text("FULL_HOSTNAME").lower()
        self._own_address = config.text("IP_ADDRESS") if any(map(_has_address, entries)) else "127.0.0.1"

    async def objections(self, identity: Identity, address: str | None) -> dict[Level, str]:
        """Why it may not use each level that it may not. `address` is None on this machine's socket."""
        if identity.is_own:
            return {}
        names = frozenset([self._own_name, "localhost"]) if address is None else await self._names(address)
        address = address or self._own_address

        def listed(rules: dict[Level, list[_Entry]]) -> set[Level]:
            return {
                level
                for level, entries in rules.items()
                if any(it.matches(identity, address, names) for it in entries)
            }

        allowed, denied = implied(listed(self._allow)), listed(self._deny)
        # Sites write ALLOW_DAEMON = * for their machines, not so that users may speak for each other.
        if not identity.name.startswith(f"{MACHINE_USER}@") and not listed(self._naming_vouchers):
            allowed -= {Level.VOUCH}
        scopes = identity.scopes if identity.guest_of or identity.scopes is None else implied(identity.scopes)
        objections = {}
        for level in Level:
            if scopes is not None and level not in scopes:
                objections[level] = (
                    f"its credential is only for {' and '.join(sorted(scopes)) or 'other uses'}"
                )
            elif (methods := self._methods[level]) and identity.method not in methods:
                objections[level] = f"the AUTHENTICATION_METHODS for that level leave out {identity.method}"
            elif against := denied & implied([level]):
                objections[level] = f"DENY_{min(against)} names it"
            elif level not in allowed:
                objections[level] = f"ALLOW_{level} does not name it"
        return objections

    async def _names(self, address: str) -> frozenset[str]:
        if not self._hosts:
            return frozenset()
        lookup = asyncio.to_thread(_names_of, address, self._hosts, time.monotonic() // LOOKUP_KEPT_S)
        try:
            return await asyncio.wait_for(lookup, LOOKUP_S)
        except TimeoutError:
            raise Refused(f"The name of {address}, which the rules need, cannot be looked up", 503) from None


def _entries(config: Config, setting: str) -> list[_Entry]:
    """USER@DOMAIN/HOST, or either part alone. SETTING_SUBSYSTEM replaces SETTING for that role."""
    special = f"{setting}_{config.subsystem}"
    entries = []
    for word in config.words(special if config.is_set(special) else setting):
        user, slash, host = word.partition("/")
        if _network(word) or not (slash or "@" in word):
            user, host = "*", word
        name, _, domain = user.partition("@")
        entries.append(_Entry(f"{name}@{domain.lower() or '*'}", host.lower() or "*"))
    return entries


def _methods(config: Config, level: Level) -> frozenset[str]:
    """None at all means any. The pool's own machines have no choice of method, so they are always let in."""
    named = config.words(f"SEC_{level}_AUTHENTICATION_METHODS") or config.words(
        "SEC_DEFAULT_AUTHENTICATION_METHODS"
    )
    methods = {_SPELLINGS.get(name, name) for name in map(str.upper, named)}
    return frozenset([*methods, "HOST"] if methods else [])


def _has_address(entry: _Entry) -> bool:
    return entry.host != "*" and not entry.needs_names


def _is_like(text: str, pattern: str) -> bool:
    return fnmatch.fnmatchcase(text, pattern.replace("[", "[[]"))


@functools.cache
def _network(text: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network | None:
    try:
        return ipaddress.ip_network(text.replace("[", "").replace("]", ""), strict=False)
    except ValueError:
        return None


@functools.lru_cache(maxsize=4096)
def _names_of(address: str, listed: frozenset[str], _period: float) -> frozenset[str]:
    """Only those that lead back to the address: anyone can say what their own address is called."""
    names = {name for name in listed if "*" not in name}
    with contextlib.suppress(OSError):
        name, aliases, _ = socket.gethostbyaddr(address)
        names.update(map(str.lower, (name, *aliases)))
    confirmed = set()
    for name in names:
        with contextlib.suppress(OSError, UnicodeError):
            if any(found[4][0] == address for found in socket.getaddrinfo(name, None)):
                confirmed.add(name)
    return frozenset(confirmed)
