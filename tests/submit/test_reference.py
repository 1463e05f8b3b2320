from collections import Counter
from pathlib import Path

from kuntur.submit.commands import SECTIONS
from kuntur.submit.reference import page


def test_the_page_is_current():
    path = Path(__file__).parents[2] / "docs/reference/submit-commands.md"
    assert path.read_text() == page(), f"run: python -m kuntur.submit.reference > {path}"


def test_no_two_commands_share_a_name():
    names = Counter(
        name for section in SECTIONS for row in section.commands for name in row.names.lower().split()
    )
    assert [name for name, count in names.items() if count > 1] == []
