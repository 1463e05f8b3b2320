"""A configuration that has been read, as one subsystem sees it."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

from kuntur.config.conditions import literal_truth
from kuntur.config.detected import DETECTED
from kuntur.config.errors import ConfigError, Origin, excerpt
from kuntur.config.lines import BLANKS, split_words
from kuntur.config.macros import Definition, Macros, Verbatim
from kuntur.config.settings import SETTINGS

if TYPE_CHECKING:
    from kuntur.classad import Expr

# What chose the main file: CONDOR_CONFIG, HTCondor's search path, or nothing (the personal pool's).
Source = Literal["environment", "system", "personal"]

DEFAULT = Origin("<Default>")


class Config(Macros):
    """The readers take names in any case, and raise ConfigError for a value of the wrong type."""

    def __init__(self, subsystem: str, local_name: str | None, environ: Mapping[str, str]) -> None:
        super().__init__(environ)
        self.source: Source = "personal"
        self.files: list[str] = []  # in the order read
        self.notices: list[str] = []  # from `warning :` lines and the like
        self.given_defaults: dict[str, str] = {}
        self.replaced: list[tuple[Definition, str]] = []  # with their values, in the order replaced
        self._address(subsystem, local_name)

    def seen_by(self, subsystem: str, local_name: str | None) -> Config:
        """The same files, with another subsystem's prefixes. Their `if` lines stay as they were decided."""
        twin = self.copy()
        ours = ("localname", f"is{self.subsystem.lower()}")
        twin.given_defaults = {key: value for key, value in self.given_defaults.items() if key not in ours}
        twin._address(subsystem, local_name)
        return twin

    def _address(self, subsystem: str, local_name: str | None) -> None:
        self.subsystem, self.local_name = subsystem.upper(), local_name
        self.given_defaults |= {"subsystem": self.subsystem, f"is{subsystem.lower()}": "true"}
        prefixes = [f"{subsystem}."]
        if local_name:
            self.given_defaults["localname"] = local_name
            prefixes[:0] = [f"{subsystem}.{local_name}.", f"{local_name}."]
        self._prefixes = (*(prefix.lower() for prefix in prefixes), "")

    def define(self, name: str, value: str, origin: Origin) -> None:
        if earlier := self.definitions.get(name.lower()):
            self.replaced.append((earlier, self.values.get(name.lower(), "")))
        super().define(name, value, origin)

    def lookup(self, key: str) -> str | None:
        winner = self.winning_key(key)
        return self.default(key) if winner is None else self.values[winner]

    def aliases(self, key: str) -> tuple[str, ...]:
        return tuple(key.removeprefix(prefix) for prefix in self._prefixes if key.startswith(prefix))

    def winning_key(self, key: str) -> str | None:
        """Which of NAME, SUBSYSTEM.NAME and so on is the one that was set and counts."""
        for prefix in self._prefixes:
            if prefix + key in self.values:
                return prefix + key
        return None

    def default(self, key: str) -> str | None:
        key = self.aliases(key)[0]
        if key in self.given_defaults:
            return Verbatim(self.given_defaults[key])
        if key in DETECTED:
            return Verbatim(DETECTED[key](self))
        return SETTINGS[key].default if key in SETTINGS else None

    def get(self, name: str) -> str | None:
        """The expanded value, or None if there is none or it is empty."""
        return (self.value(name) or "").strip(BLANKS) or None

    def text(self, name: str) -> str:
        return self.get(name) or ""

    def words(self, name: str) -> list[str]:
        return split_words(self.text(name))

    def distinct_words(self, name: str) -> list[str]:
        """A list of names, each at its first place, whatever its case."""
        return list({word.lower(): word for word in self.words(name)}.values())

    def integer(self, name: str, default: int = 0) -> int:
        """`default` serves a name that has no default in the table."""
        return int(self._number(name, default, "a whole number"))

    def size(self, name: str) -> int:
        """Bytes. The size of a log may be written with a unit, as in `10 Mb`."""
        match = re.fullmatch(
            r"(?ai)([0-9]{1,15}(?:\.[0-9]{1,9})?)\s*([kmgt])i?b?", self._text_or_default(name)
        )
        if not match:
            return self.integer(name)
        return int(float(match[1]) * 1024 ** ("kmgt".index(match[2].lower()) + 1))

    def real(self, name: str, default: float = 0.0) -> float:
        return float(self._number(name, default, "a number"))

    def boolean(self, name: str, default: bool = False) -> bool:
        truth = literal_truth(self._text_or_default(name))
        return bool(self._number(name, default, "true or false")) if truth is None else truth

    def expression(self, name: str) -> Expr | None:
        from kuntur.classad import ParseError, parse

        text = self.text(name)
        try:
            return parse(text, old=True) if text else None
        except ParseError as error:
            raise self.error(name, f"is not a ClassAd expression: {error}") from None

    def local_name_in(self, name: str) -> str | None:
        """What a daemon's <NAME>_ARGS give as its -local-name."""
        words = [word for word in self.words(name) if word != "-f"]
        if words and (len(words) != 2 or words[0] != "-local-name"):
            raise self.error(name, "may hold only -local-name NAME")
        return words[1] if words else None

    def is_set(self, name: str) -> bool:
        """Whether a file or the environment gave it a value."""
        winner = self.winning_key(name.lower())
        return winner is not None and bool(self.values[winner].strip(BLANKS))

    def names(self) -> list[str]:
        """The names that were set, as spelled, less a prefix that addresses this subsystem."""
        found = {}
        for key, definition in self.definitions.items():
            bare = self.aliases(key)[0]
            found[bare] = definition.name[len(key) - len(bare) :]
        return list(found.values())

    def published(self, names: list[str]) -> dict[str, str | None]:
        """What a role tells of some settings, or with none, of all: nothing that is named as a secret."""
        secret = ("secret", "password", "_token", "_key")
        return {
            name: None if name.lower().endswith(secret) else self.get(name) for name in names or self.names()
        }

    def snapshot(self) -> dict[str, str]:
        """Every unexpanded value by lower-case name, for code that may not look at the machine itself."""
        keys = [*SETTINGS, *self.values, *(name.lower() for name in self.names())]
        return {key: raw for key in keys if (raw := self.lookup(key))}

    def files_in(self, folder: str) -> list[str]:
        """The paths of a folder's files in name order, less backups and the like. Raises OSError."""
        try:
            excluded = re.compile(self.get("LOCAL_CONFIG_DIR_EXCLUDE_REGEXP") or "(?!)")
        except re.error as error:
            raise self.error("LOCAL_CONFIG_DIR_EXCLUDE_REGEXP", f"is malformed: {error}") from None
        names = sorted(os.listdir(folder), key=os.fsencode)
        paths = [os.path.join(folder, name) for name in names if not excluded.search(name)]
        return [path for path in paths if os.path.isfile(path) and not path.endswith("|")]

    def origin(self, name: str) -> str:
        return str(self._origin(name))

    def error(self, name: str, complaint: str) -> ConfigError:
        """An error to raise about a setting's value: "FILE, line N: NAME complaint"."""
        return ConfigError(f"{name} {complaint}", self._origin(name))

    def warnings(self) -> list[str]:
        """What a role logs as it starts: notices, and settings of HTCondor's that have no effect here."""
        from kuntur.config.support import unsupported_settings

        return [*self.notices, *unsupported_settings(self)]

    def check_security(self) -> None:
        """Raise ConfigError if ignoring a setting would leave this role less safe than was asked."""
        from kuntur.config.support import refuse_weakened_security

        refuse_weakened_security(self)

    def _origin(self, name: str) -> Origin:
        definition = self.definitions.get(self.winning_key(name.lower()) or "")
        return definition.origin if definition else DEFAULT

    def _text_or_default(self, name: str) -> str:
        """`NAME =` cannot make a number empty, so it restores the default."""
        return self.text(name) or self.expand(self.default(name.lower()) or "")

    def _number(self, name: str, default: float, wanted: str) -> int | float:
        text = self._text_or_default(name)
        if not text:
            return default
        if text.isascii() and text.isdigit() and len(text) < 19:
            return int(text)
        from kuntur.classad import ParseError, parse

        try:
            value = parse(text, old=True).evaluate(None, None, self.context)
        except ParseError:
            value = text
        if not isinstance(value, int | float) or not math.isfinite(value):
            raise self.error(name, f"must be {wanted}, not {excerpt(text)}")
        return value
