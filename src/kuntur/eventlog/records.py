"""Cutting a log's bytes into events, and finding each one's type and job without parsing the rest."""

import re
from typing import NamedTuple

from kuntur.eventlog.event import Event, EventType
from kuntur.eventlog.style import Format

EVENT_BYTES_MAX = 1 << 22
_TYPES = {each.value: each for each in EventType}

HEADER = re.compile(r"(\d{3}) \((-?\d{1,10})\.(-?\d{1,10})\.(-?\d{1,10})\) (\d[\d/-]+[ T][\d:.]+Z?) ?")
# Jobs that share a log may each ask for another format, so every event is recognized afresh. Whatever
# belongs to an event is indented, so a line that starts one inside another means the other was cut short.
_START = re.compile(rb"\d{3} \(|\{|<c>")
_BOUNDARY = re.compile(rb"\n(?:(\.\.\.|\}|</c>)\r?\n|(?=\d{3} \(|\{\r?\n|<c>))")
_FORMATS = {b"...": Format.TEXT, b"}": Format.JSON, b"</c>": Format.XML}
_AD_NUMBERS = {
    Format.JSON: r'(?m)^ {0,2}"(EventTypeNumber|Cluster|Proc|Subproc)": *(-?\d{1,10})\b',
    Format.XML: r'(?m)^ {0,4}<a n="(EventTypeNumber|Cluster|Proc|Subproc)"><i>(-?\d{1,10})</i>',
}


class Record(NamedTuple):
    """One event as it stands in a log."""

    type: EventType
    cluster: int
    proc: int
    subproc: int
    format: Format
    text: str
    end: int  # the offset in its file from which to read on

    def event(self) -> Event:
        """Raises ValueError if the event is malformed."""
        from kuntur.eventlog.codec import parse

        return parse(self)


def split_records(data: bytes, offset: int = 0) -> tuple[list[Record], int]:
    """The whole events in `data`, which lies at `offset` in its file, and how many bytes are done with.

    Anything that is no event, was cut short or has an unknown type is passed over.
    """
    records = []
    at = 0
    for boundary in _BOUNDARY.finditer(data):
        end = boundary.end()
        if boundary[1] and (start := _START.search(data, at, end)):
            text = data[start.start() : end].decode(errors="surrogateescape")
            if record := _identify(text, _FORMATS[boundary[1]], offset + end):
                records.append(record)
        at = end
    return records, at


def _identify(text: str, format: Format, end: int) -> Record | None:
    if format is Format.TEXT:
        header = HEADER.match(text)
        if header is None:
            return None
        number, cluster, proc, subproc = map(int, header.group(1, 2, 3, 4))
    else:
        numbers = dict(re.findall(_AD_NUMBERS[format], text))
        number, cluster, proc, subproc = (
            int(numbers.get(name, -1)) for name in ("EventTypeNumber", "Cluster", "Proc", "Subproc")
        )
    if number not in _TYPES:
        return None
    return Record(_TYPES[number], cluster, proc, subproc, format, text, end)
