"""Telling what happened in a world, a line for each thing that a process did."""

import enum

import msgspec

from kuntur.model.ids import AttemptId, JobId
from kuntur.sim.world import Line

# Ads, and what else is long or only matters to the operating system.
_UNTOLD = frozenset(
    """ad ads terms job machine slot secret note usage scratch home state pid version at started_at ended_at
    executable argv env cwd stdin stdout stderr append_stdout append_stderr core_bytes""".split()  # noqa: SIM905
)


def told(line: Line) -> str:
    return f"{line.time:9.4f}  {line.who:<16} {' '.join(map(_describe, line.parts))}"


def _describe(part: object) -> str:
    match part:
        case enum.Enum():
            return part.name.lower().replace("_", " ")
        case AttemptId() | JobId():
            return str(part)
        case float():
            return f"{part:.3f}"
        case list():
            return f"[{', '.join(map(_describe, part))}]"
        case dict():
            items = (key if isinstance(v, dict) else f"{key}: {_describe(v)}" for key, v in part.items())
            return f"{{{', '.join(items)}}}"
        case msgspec.Struct():
            fields = ((name, getattr(part, name)) for name in part.__struct_fields__ if name not in _UNTOLD)
            said = (f"{name}={_describe(v)}" for name, v in fields if v or (name, v) == ("code", 0))
            return f"{type(part).__name__}({', '.join(said)})"
    return str(part)
