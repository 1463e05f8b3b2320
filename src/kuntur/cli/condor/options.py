"""The parser for HTCondor's single-dash, abbreviable options, shared by every condor_* command."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class UsageError(Exception):
    """The command line is wrong. The message is one line for its author."""


class Option(NamedTuple):
    """One row of a command's table of options."""

    # Spellings, apart by spaces. "|" ends the shortest abbreviation: "const|raint", "auto|format af".
    # The first spelling, in full, is the option's name. Where abbreviations clash, the earlier row wins.
    spellings: str
    # Its values as -help shows them: "", "EXPR", "FORMAT ATTR", "[SECONDS]" or "ATTR...".
    # An optional or repeated value takes words up to the next option. "A,B,..." is one word.
    values: str = ""
    help: str = ""
    # What -help shows after a colon, for an option that takes a suffix, as in "-af:jh".
    suffix: str = ""
    supported: bool = True

    @property
    def name(self) -> str:
        return self.spellings.split()[0].replace("|", "")

    def is_spelled(self, word: str) -> bool:
        return any(
            word.startswith(spelling.partition("|")[0]) and spelling.replace("|", "").startswith(word)
            for spelling in self.spellings.split()
        )


def unsupported(*spellings: str) -> tuple[Option, ...]:
    """Rows for options of HTCondor's that are refused by name."""
    return tuple(Option(spelling, supported=False) for spelling in spellings)


POSITIONAL = ""


class Given(NamedTuple):
    """One option as it was typed, or one other word, whose name is POSITIONAL."""

    name: str
    values: tuple[str, ...] = ()
    suffix: str = ""


class Arguments:
    """A parsed command line. Iterating gives the options and the other words in the order typed."""

    __slots__ = ("_given", "_names")

    def __init__(self, given: Sequence[Given]) -> None:
        self._given = given
        self._names = {each.name for each in given}

    def __iter__(self) -> Iterator[Given]:
        return iter(self._given)

    def __contains__(self, name: str) -> bool:
        return name in self._names

    @property
    def positionals(self) -> list[str]:
        return self.values(POSITIONAL)

    def values(self, name: str) -> list[str]:
        """The values of every use of an option."""
        return [value for each in self._given if each.name == name for value in each.values]

    def value(self, name: str) -> str | None:
        """The last value given for an option."""
        values = self.values(name)
        return values[-1] if values else None

    def integer(self, name: str) -> int | None:
        text = self.value(name)
        if text is None:
            return None
        if not re.fullmatch(r"[-+]?[0-9]{1,18}", text):
            raise UsageError(f"-{name} needs a whole number, not {text!r}")
        return int(text)

    def last(self, *names: str) -> Given | None:
        """Whichever of some rival options came last."""
        return next((each for each in reversed(self._given) if each.name in names), None)


def parse(
    options: Sequence[Option], words: Sequence[str], takes_command: bool = False, ignores_case: bool = False
) -> Arguments:
    """With `takes_command`, options end at the first other word: the rest belong to that program."""
    given: list[Given] = []
    at = 0
    while at < len(words):
        word = words[at]
        at += 1
        if not _is_option(word) and takes_command:
            return Arguments([*given, Given(POSITIONAL, tuple(words[at - 1 :]))])
        if not _is_option(word):
            given.append(Given(POSITIONAL, (word,)))
            continue
        spelled, colon, suffix = word[1:].removeprefix("-").partition(":")
        spelled = spelled.lower() if ignores_case else spelled
        option = next((option for option in options if option.is_spelled(spelled)), None)
        if option is not None and not option.supported:
            raise UsageError(f"-{option.name} is not supported by Kuntur")
        if option is None or (colon and not option.suffix):
            raise UsageError(f"unknown option {word}; -help lists the options")
        end = _end_of_values(option, words, at)
        given.append(Given(option.name, tuple(words[at:end]), suffix))
        at = end
    return Arguments(given)


def _is_option(word: str) -> bool:
    """A lone dash is standard input, and -5 is a number."""
    return len(word) > 1 and word[0] == "-" and not word[1].isdigit()


def _end_of_values(option: Option, words: Sequence[str], at: int) -> int:
    for value in option.values.split():
        repeated = value.endswith("...") and not value.endswith(",...")
        if not value.startswith("["):
            if at == len(words) or (repeated and _is_option(words[at])):
                raise UsageError(f"-{option.name} needs {option.values}")
            at += 1
        elif at < len(words) and not _is_option(words[at]):
            at += 1
        while repeated and at < len(words) and not _is_option(words[at]):
            at += 1
    return at


def describe(options: Sequence[Option]) -> str:
    """The list of options that -help prints."""
    lines = []
    for option in options:
        if option.supported:
            suffix = f"[:{option.suffix}]" if option.suffix else ""
            names = ", ".join("-" + spelling.replace("|", "") for spelling in option.spellings.split())
            lines.append(f"    {f'{names}{suffix} {option.values}':<30}  {option.help}".rstrip())
    if refused := [f"-{option.name}" for option in options if not option.supported]:
        lines += ["", f"Not supported: {', '.join(sorted(refused))}"]
    return "\n".join(lines)
