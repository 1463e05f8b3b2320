"""The pieces of a DAG file: commands, their words, and the values of VARS and ENV."""

import re
from collections.abc import Iterator

from kuntur.config.errors import excerpt
from kuntur.dagman.core.graph import Variable
from kuntur.dagman.language.errors import Mistake

Lines = Iterator[tuple[int, str]]

_QUOTED = r'"((?>[^"\\]*(?:\\.[^"\\]*)*))"'
_WORD = re.compile(rf"""{_QUOTED}(?!\S)|'([^']*)'(?!\S)|(\S+)""")
_VARIABLE = re.compile(rf"""\s*(\+?[\w.]++)\s*=\s*(?:{_QUOTED}|'([^']*)'|([^\s"']\S*))""", re.ASCII)


def commands(lines: Lines) -> Iterator[tuple[int, str]]:
    """Those that are neither blank nor comments, with continuations joined. It never reads ahead."""
    for number, line in lines:
        line = line.strip()
        if not line or line.startswith(("#", "//")):
            continue
        if line[-1] == "\\":
            pieces = [line[:-1]]
            for _, line in lines:
                if not (line := line.strip()).startswith("#"):
                    pieces.append(line.removesuffix("\\"))
                    if not line.endswith("\\"):
                        break
            if not (line := " ".join(pieces).strip()):
                continue
        yield number, line


def split(text: str) -> list[str]:
    """Blanks divide words, but not inside quotes."""
    if '"' not in text and "'" not in text:
        return text.split()
    return [_unescaped(double) or single or bare for double, single, bare in _WORD.findall(text)]


def keyword(word: str) -> str:
    return word.upper().replace("-", "_")


def integer(word: str, what: str, least: int = -(2**31), most: int = 2**31 - 1) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,10}", word):
        raise Mistake(f"{what} must be a whole number, not {excerpt(word)}")
    if not least <= int(word) <= most:
        raise Mistake(f"{what} must be from {least} to {most}, not {word}")
    return int(word)


def unexpected(word: str) -> Mistake:
    advice = "; a comment needs a line of its own" if word.startswith("#") else ""
    return Mistake(f"{excerpt(word)} is not expected here{advice}")


def variables(text: str) -> tuple[Variable, ...]:
    """What follows the node's name in VARS."""
    is_appended = None
    if text[:1] in "aApP" and (place := re.match(r"(?i)(append|prepend)\s++(?!=)", text)):
        is_appended, text = place[1].lower() == "append", text[place.end() :]
    found = []
    at = 0
    while at < len(text):
        if not (match := _VARIABLE.match(text, at)):
            rest = text[at:].strip()
            if rest.startswith("#"):
                raise unexpected(rest)
            advice = "use plain quotes" if "“" in rest else 'close each quote, and write \\" inside one'
            raise Mistake(f'expected name="value" at {excerpt(rest)}: {advice}')
        name, double, single, bare = match.groups("")
        if name[:5].lower() == "queue":
            raise Mistake(f"a variable's name may not begin with 'queue', as {excerpt(name)} does")
        if bare.startswith(("“", "”")):
            raise Mistake(f"the value of {name} is in curly quotes: use plain ones")
        found.append(Variable(name, _unescaped(double) or single or bare, is_appended))
        at = match.end()
    return tuple(found)


def _unescaped(text: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", text) if "\\" in text else text
