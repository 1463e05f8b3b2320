"""Attributes and commands that the user or the site made up."""

import re

from kuntur.submit import kinds
from kuntur.submit.commands import BY_SPELLING, UNSUPPORTED_ATTRIBUTES
from kuntur.submit.description import ATTRIBUTE_PREFIX
from kuntur.submit.draft import Draft


def attribute(job: Draft, key: str) -> None:
    """+Name = value, or MY.Name = value."""
    name = job.description.definitions[key].name[len(ATTRIBUTE_PREFIX) :]
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise job.mistake(key, "an attribute's name is letters, digits and '_', and starts with no digit")
    text = job.macro(key) or "undefined"
    value = job.convert(key, kinds.EXPRESSION, text)
    if section := UNSUPPORTED_ATTRIBUTES.get(name.lower()):
        job.report_unsupported(key, text, section)
    if name.lower() in ("clusterid", "procid"):
        job.warn(key, "the access point sets this attribute")
    else:
        job.set(name, value)


def site_attributes(job: Draft, prefix: str) -> None:
    """Those of SUBMIT_ATTRS that have a "+", or those that have none."""
    for name, text in job.site.attributes.items():
        if name.startswith("+") == bool(prefix):
            try:
                job.set(name.removeprefix("+"), kinds.expression(text))
            except ValueError as error:
                job.checks.warn(f"the setting {name}, which SUBMIT_ATTRS names, is left out: {error}")


def extended_command(job: Draft, name: str) -> None:
    example = job.site.extended_commands[name]
    if example == "undefined":
        return
    built_in = BY_SPELLING.get(name.lower())
    text = job.text(built_in.name) if built_in else job.macro(name)
    if text and example == "error":
        raise job.mistake(built_in.name if built_in else name, "this site has turned the command off")
    if text:
        job.set(name, job.convert(name, kind_of(example), text))


def kind_of(text: str) -> kinds.Kind:
    """An extended command's type is given by an example of its values."""
    example = kinds.expression(text)
    if isinstance(example, bool):
        return kinds.BOOLEAN
    if isinstance(example, int):
        return kinds.INTEGER if example < 0 else kinds.COUNT
    if not isinstance(example, str):
        return kinds.EXPRESSION
    if "," in example:
        return kinds.WORDS
    return kinds.PATH if example.lower().startswith("file") else kinds.NAME
