"""The templates of `use CATEGORY : NAME`. Each category is a file of multi-line values beside this one."""

import os
from functools import cache

from kuntur.config.lines import logical_lines, read_text
from kuntur.config.statements import Assignment, parse_lines

CATEGORIES = ("ROLE", "FEATURE", "POLICY", "SECURITY")


@cache
def templates_of(category: str) -> dict[str, Assignment]:
    """By lower-case name, for one of CATEGORIES."""
    path = os.path.join(os.path.dirname(__file__), f"{category.lower()}.conf")
    statements = parse_lines(logical_lines(read_text(path), path))
    return {each.name.lower(): each for each in statements if isinstance(each, Assignment)}


def find_template(category: str, name: str) -> str | None:
    """With no name: "" if the category exists."""
    if category.upper() not in CATEGORIES:
        return None
    if not name:
        return ""
    template = templates_of(category.upper()).get(name.lower())
    return template.value if template else None
