"""Events to and from text, XML and JSON."""

from kuntur.classad import Ad, Expr, formats
from kuntur.eventlog.event import Event, Field
from kuntur.eventlog.layouts import LAYOUTS
from kuntur.eventlog.parts import as_stored
from kuntur.eventlog.records import HEADER, Record
from kuntur.eventlog.style import Format, Style, parse_stamp

_HEADER_NAMES = frozenset({"MyType", "EventTypeNumber", "EventTime", "Cluster", "Proc", "Subproc"})


def render(event: Event, style: Style) -> str:
    """One whole event, ready to be appended to a log."""
    if style.format is Format.TEXT:
        kind, cluster, proc, when, fields, subproc = event
        header = "%03d (%03d.%03d.%03d) " % (kind, cluster, proc, subproc)  # noqa: UP031 (twice as quick)
        return f"{header}{style.stamp(when)} {LAYOUTS[kind].write(fields)}...\n"
    write = formats.to_json if style.format is Format.JSON else formats.to_xml
    return write(to_ad(event, utc=style.utc)).rstrip("\n") + "\n"


def to_ad(event: Event, *, utc: bool = False) -> Ad:
    """The event as HTCondor's JSON and XML logs, and its Python API, show it."""
    layout = LAYOUTS[event.type]
    ad = Ad(layout.implied)
    for name, value in event.fields.items():
        ad[name] = as_stored(value)
    ad["MyType"] = layout.ad_type
    ad["EventTypeNumber"] = event.type.value
    ad["EventTime"] = Style(Format.JSON, utc=utc).stamp(event.time)
    for name, number in (("Cluster", event.cluster), ("Proc", event.proc), ("Subproc", event.subproc)):
        if number >= 0:
            ad[name] = number
    return ad


def parse(record: Record) -> Event:
    """Raises ValueError if the event is malformed."""
    text = record.text.replace("\r\n", "\n")
    fields: dict[str, Field]
    if header := HEADER.match(text):
        stamp, fields = header[5], LAYOUTS[record.type].read(text[header.end() :].removesuffix("...\n"))
    else:
        [ad] = formats.read_ads(text)
        stamp, fields = ad.text("EventTime"), dict(ad)
    for name in _HEADER_NAMES:
        fields.pop(name, None)
    if isinstance(nested := fields.get("ExecuteProps"), Expr) and isinstance(props := nested.evaluate(), Ad):
        fields["ExecuteProps"] = dict(props)
    return Event(record.type, record.cluster, record.proc, parse_stamp(stamp), fields, record.subproc)
