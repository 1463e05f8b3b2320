"""Map files, whose lines are METHOD KEY VALUE. The first line that matches gives the value."""

import contextlib
import grp
import os
import pwd
import re
from collections.abc import Iterable, Iterator, Mapping

from kuntur.classad import UserMap
from kuntur.config import Config, ConfigError, Line, logical_lines, read_text
from kuntur.config.errors import excerpt
from kuntur.transform.patterns import SLASHED, search, substitute

_WORD = r'"(?>(?:[^"\\]|\\.)*)"|\S+'
_ROW = rf"(\S+)\s+(?:{SLASHED}|({_WORD}))\s+({_WORD}).*"


class _Map:
    """The lines of one method."""

    def __init__(self, by_prefix: bool) -> None:
        self._by_prefix = by_prefix
        self._patterns: list[tuple[str, str, str]] = []  # expression, options, value
        self._literals: dict[str, tuple[int, str]] = {}  # key -> how many patterns precede it, value

    def add_pattern(self, pattern: str, options: str, value: str) -> None:
        search(pattern, options, "")
        self._patterns.append((pattern, options, value))

    def add_literal(self, key: str, value: str) -> None:
        self._literals.setdefault(key, (len(self._patterns), value))

    @property
    def steps(self) -> int:
        """What a look-up costs an evaluation. Plain keys are found at once, however many there are."""
        return 10 + 100 * len(self._patterns) + (len(self._literals) if self._by_prefix else 0)

    def __call__(self, subject: str) -> str | None:
        key = subject
        if self._by_prefix:
            key = max((each for each in self._literals if subject.startswith(each)), key=len, default=subject)
        before, literal = self._literals.get(key, (len(self._patterns), None))
        for pattern, options, value in self._patterns[:before]:
            try:
                groups = search(pattern, options, subject)
            except ConfigError:
                return None  # it took too long, and a later line is not what the site meant
            if groups:
                return substitute(value, groups)
        return None if literal is None else substitute(literal, [key])


def _unix_groups(user: str) -> str | None:
    """The primary one first."""
    try:
        primary = pwd.getpwnam(user).pw_gid
    except (KeyError, ValueError):
        return None
    names = []
    for number in dict.fromkeys([primary, *os.getgrouplist(user, primary)]):
        with contextlib.suppress(KeyError):
            names.append(grp.getgrgid(number).gr_name)
    return ",".join(names) or None


def load_user_maps(config: Config) -> dict[str, UserMap]:
    """The maps of the config's subsystem, for a Context. What cannot be read becomes one of its notices."""
    maps: dict[str, UserMap] = {}
    for name in config.words(f"{config.subsystem}_CLASSAD_USER_MAP_NAMES"):
        by_prefix = config.boolean(f"CLASSAD_USER_MAP_PREFIX_{name}")
        file, data = f"CLASSAD_USER_MAPFILE_{name}", f"CLASSAD_USER_MAPDATA_{name}"
        if name.lower() == "unixgroups" and not (config.is_set(file) or config.is_set(data)):
            maps["unixgroups"] = _unix_groups
            continue
        try:
            methods = _parse(_lines_of(config, config.text(file), data), by_prefix, config.notices)
        except OSError as error:
            config.notices.append(str(_unreadable(config, file, error)))
            continue
        maps |= {f"{name}.{method}".lower(): rows for method, rows in methods.items()}
        maps[name.lower()] = methods.get("*") or _Map(by_prefix)
    return maps


def load_map_file(config: Config, setting: str) -> Mapping[str, UserMap]:
    """By lower-case method: the lines of the file that a setting names. Raises ConfigError."""
    path = config.text(setting)
    try:
        return _parse(_lines_of(config, path, ""), False, config.notices) if path else {}
    except OSError as error:
        raise _unreadable(config, setting, error) from None


def _unreadable(config: Config, setting: str, error: OSError) -> ConfigError:
    return config.error(setting, f"leads to {error.filename}, which cannot be read: {error.strerror}")


def _lines_of(config: Config, path: str, data: str) -> Iterator[Line]:
    for line in logical_lines(read_text(path), path) if path else logical_lines(config.text(data), data):
        include = re.fullmatch(rf"@include\s+({_WORD})", line.text)
        if not include:
            yield line
            continue
        target = os.path.join(os.path.dirname(path), _unquote(include[1]))
        for file in config.files_in(target) if os.path.isdir(target) else [target]:
            yield from logical_lines(read_text(file), file)


def _parse(lines: Iterable[Line], by_prefix: bool, notices: list[str]) -> dict[str, _Map]:
    methods: dict[str, _Map] = {}
    for text, origin in lines:
        row = re.fullmatch(_ROW, text)
        if not row:
            notices.append(f"{origin}: expected * KEY VALUE, so {excerpt(text)} is passed over")
            continue
        method, pattern, options, key, value = row.groups()
        rows = methods.setdefault(method.lower(), _Map(by_prefix))
        if pattern is None:
            rows.add_literal(_unquote(key), _unquote(value))
            continue
        try:
            rows.add_pattern(pattern, options, _unquote(value))
        except ConfigError as error:
            notices.append(f"{origin}: {error}, so the line is passed over")
    return methods


def _unquote(word: str) -> str:
    return word[1:-1].replace('\\"', '"') if len(word) > 1 and word[0] == word[-1] == '"' else word
