"""Templates, and how values look in them. All text is escaped."""

import os
import time
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from kuntur import __version__
from kuntur.model import wording
from kuntur.web import charts, formats

STATIC = Path(__file__).with_name("static")

_environment = jinja2.Environment(
    loader=jinja2.PackageLoader("kuntur.web"),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_environment.globals |= {"version": __version__, "strftime": time.strftime, "parts": charts.parts}
_environment.filters |= {
    "basename": os.path.basename,
    "zip": zip,
    "in_url": lambda text: quote(text, safe="@", errors="replace"),
    "number": formats.number,
    "counted": wording.count,
    "span": formats.span,
    "moment": formats.moment,
    "megabytes": formats.megabytes,
    "percent": formats.percent,
}


def render(template: str, shown: dict[str, Any]) -> bytes:
    """File names and jobs' output need not be UTF-8."""
    return _environment.get_template(template).render(shown).encode(errors="replace")
