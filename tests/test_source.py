"""Rules for the source that no linter knows."""

import re

from support.components import REPOSITORY

POSSESSIVE_GROUP = re.compile(r"(?<![(\\])\)(?:[*+?]|\{[\d,]+\})\+")


def test_no_regular_expression_has_a_possessive_group():
    """Before 3.11.5, Python can go on from the middle of a repeat that failed. (?>(?:...)*) is sound."""
    assert POSSESSIVE_GROUP.search("(?:ab)*+")
    found = [
        f"{path}:{number}"
        for path in (REPOSITORY / "src").rglob("*.py")
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if POSSESSIVE_GROUP.search(line)
    ]
    assert not found
