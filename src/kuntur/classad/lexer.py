"""Text to tokens, and the escapes of strings in both syntaxes."""

import re
from itertools import islice

from kuntur.classad.limits import BACKSLASHES_MAX, TEXT_CHARS_MAX, TOKENS_MAX
from kuntur.classad.values import ParseError, decode, encode

# Atomic groups, since a possessive repeat of a group matches wrongly before Python 3.11.5.
_BLANK = r"(?>(?:\s+|//[^\n]*|/\*.*?\*/)*)"
_NEW_STRING = r'"(?>(?:[^"\\]+|\\.)*)"'
# In the old syntax a backslash escapes only a quote, and not even that at the very end: "C:\dir\"
_OLD_STRING = r'"(?>(?:[^"\\]+|\\"(?!\s*\Z)|\\)*)"'
# What is never closed takes the rest of the text, which is so scanned once.
_OTHERS = (
    r"[A-Za-z_]\w*|(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|'(?>(?:[^'\\]+|\\.)*)'"
    r"|=[?!]=|>>>|[<>=!]=|&&|\|\||<<|>>|\?:"
)
_UNCLOSED = r"""(?:["']|/\*).*"""
_ESCAPES = {b"a": b"\a", b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v"}


def _scan(text: str, old: bool) -> "islice[re.Match[str]]":
    string = _OLD_STRING if old else _NEW_STRING
    pattern = re.compile(rf"{_BLANK}(?:({string}|{_OTHERS})|({_UNCLOSED})|(.|\Z))", re.ASCII | re.DOTALL)
    return islice(pattern.finditer(text), TOKENS_MAX + 2)


def tokenize(text: str, old: bool) -> list[str]:
    """The tokens as written, and then "" for the end."""
    if len(text) > TEXT_CHARS_MAX:
        raise ParseError(f"the expression is longer than the limit of {TEXT_CHARS_MAX:,} characters")
    if text.count("\\") > BACKSLASHES_MAX:
        raise ParseError(f"the expression has more than the limit of {BACKSLASHES_MAX:,} backslashes")
    check_encodable(text)
    tokens = []
    for match in _scan(text, old):
        token, unclosed, other = match.groups()
        if unclosed:
            what = "comment" if unclosed[0] == "/" else "quote"
            raise ParseError(f"the {what} at {_place(text, match.start(2))} is never closed")
        tokens.append(token or other)
        if other == "":
            return tokens
    raise ParseError(f"the expression has more than the limit of {TOKENS_MAX:,} tokens")


def check_encodable(text: str) -> None:
    if not text.isascii():
        try:
            encode(text)
        except UnicodeEncodeError as error:
            raise ParseError(f"{_place(text, error.start)} is not valid text") from None


def locate(text: str, old: bool, index: int) -> str:
    """Where token number `index` is, in words."""
    match = next(islice(_scan(text, old), index, None))
    return _place(text, match.start(match.lastindex or 0))


def _place(text: str, offset: int) -> str:
    column = offset - text.rfind("\n", 0, offset)
    line = text.count("\n", 0, offset) + 1
    return f"line {line}, character {column}" if "\n" in text.strip() else f"character {column}"


def unquote(token: str, old: bool) -> str:
    body = token[1:-1]
    if "\\" not in body:
        return body
    if old:
        return body.replace('\\"', '"')
    return decode(re.sub(rb"(?s)\\([0-3][0-7]{0,2}|[4-7][0-7]?|.)", _unescape, encode(body)))


def _unescape(match: re.Match[bytes]) -> bytes:
    code = match[1]
    if not code.strip(b"0"):
        raise ParseError("a string cannot hold the character \\0")
    return bytes([int(code, 8)]) if code[0] in b"01234567" else _ESCAPES.get(code, code)
