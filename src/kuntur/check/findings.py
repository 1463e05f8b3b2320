"""What a check finds."""

from typing import NamedTuple


class Findings(NamedTuple):
    """Each starts with its place."""

    errors: list[str]
    """The file would be refused."""
    warnings: list[str]
    summary: str = ""
    """What the file stands for, such as "40 jobs"."""
