"""The reference page of submit commands. `python -m kuntur.submit.reference` prints it."""

from kuntur.submit.commands import SECTIONS, Command, Section
from kuntur.submit.commands.unsupported import ATTRIBUTE_SECTIONS

_INTRODUCTION = """\
# Submit commands

This page is made from the table in `src/kuntur/submit/commands/` by `python -m kuntur.submit.reference`.
[Submitting jobs](../submitting.md) explains the language.

Names may be in any case. Most commands may also be spelled as their attribute: `RequestMemory = 2 GB`.
An empty value is the same as leaving the command out.

| Type | What to write |
|---|---|
| boolean | `true`, `false`, `yes`, `no`, or an expression that gives one at submission |
| integer | A whole number, or an expression that gives one at submission |
| expression | A ClassAd expression, kept as it is. Text within it needs double quotes |
| size | A number and `K`, `M`, `G` or `T` (powers of 1,024; `B` may follow). Without one, the unit shown |
| path | A path that starts from `initialdir`, stored in full |
| list | Words divided by commas or blanks. Only commas divide a list of files |
| signal | A name such as `SIGTERM`, or a number |
"""


def page() -> str:
    return "\n".join([_INTRODUCTION, *map(_section, (*SECTIONS, *ATTRIBUTE_SECTIONS))])


def _section(section: Section) -> str:
    lines = [f"## {section.title}", ""]
    if section.lacks:
        lines += ["**Not supported yet.** `-dry-run` gives the job's ad; a real submission is refused.", ""]
    elif section.is_ignored:
        lines += ["**Not supported.** The job is queued with a warning, and runs as if without these.", ""]
    lines += ["| Command | Type | Attribute | Meaning |", "|---|---|---|---|", *map(_row, section.commands)]
    return "\n".join(lines) + "\n"


def _row(command: Command) -> str:
    names = ", ".join(f"`{name}`" for name in command.names.split())
    meaning = command.help.replace("<", "&lt;").replace("*", "\\*")
    return f"| {names} | {command.kind.label} | {command.attribute} | {meaning} |"


if __name__ == "__main__":
    print(page(), end="")
