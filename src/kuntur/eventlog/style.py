"""How a log is written: its format, and the form of its times."""

import time
from enum import Enum
from functools import lru_cache
from typing import NamedTuple


class Format(Enum):
    TEXT = "text"
    XML = "xml"
    JSON = "json"


class Style(NamedTuple):
    format: Format = Format.TEXT
    iso_date: bool = True
    utc: bool = False
    sub_second: bool = False

    @classmethod
    def parse(cls, options: str) -> "Style":
        return cls().with_options(options)

    def with_options(self, options: str) -> "Style":
        """Apply a list such as "JSON, UTC, !ISO_DATE". Raises ValueError on a word that is no option."""
        style = self
        for word in options.replace(",", " ").split():
            option, on = word.removeprefix("!").upper(), not word.startswith("!")
            match option:
                case "XML" | "JSON" if on:
                    style = style._replace(format=Format[option])
                case "XML" | "JSON":
                    if style.format is Format[option]:
                        style = style._replace(format=Format.TEXT)
                case "ISO_DATE":
                    style = style._replace(iso_date=on)
                case "UTC":
                    style = style._replace(utc=on)
                case "SUB_SECOND":
                    style = style._replace(sub_second=on)
                case "LEGACY":
                    style = Style(style.format, iso_date=False) if on else style._replace(iso_date=True)
                case _:
                    raise ValueError(
                        f"{word!r} is not one of XML, JSON, ISO_DATE, UTC, SUB_SECOND and LEGACY"
                    )
        return style

    def stamp(self, when: float) -> str:
        """A time as this style writes it. Events that are ads always carry a full date and milliseconds."""
        if self.format is Format.TEXT:
            pattern = "%Y-%m-%d %H:%M:%S" if self.iso_date else "%m/%d %H:%M:%S"
            sub_second = self.sub_second
        else:
            pattern, sub_second = "%Y-%m-%dT%H:%M:%S", when % 1 > 0
        text = _format_second(int(when), pattern, self.utc)
        if sub_second:
            text += f".{int(when * 1000) % 1000:03d}"
        return text + "Z" if self.utc else text


@lru_cache(maxsize=16)
def _format_second(second: int, pattern: str, utc: bool) -> str:
    return time.strftime(pattern, time.gmtime(second) if utc else time.localtime(second))


def parse_stamp(stamp: str) -> float:
    """The time that any style's stamp stands for. Raises ValueError."""
    from datetime import datetime

    if stamp[2:3] != "/":
        return datetime.fromisoformat(stamp).timestamp()
    # A legacy stamp has no year: take the latest one in which it is a date, and not in the future.
    tomorrow = time.time() + 86400
    this_year = time.localtime(tomorrow).tm_year
    for year in range(this_year, this_year - 8, -1):
        try:
            when = parse_stamp(f"{year}-{stamp.replace('/', '-')}")
        except ValueError:
            continue
        if when <= tomorrow:
            return when
    raise ValueError(f"{stamp!r} is not a time")
