"""Rules for the source that no linter knows."""

import re

from support.components import REPOSITORY

# CONTRIBUTING.md names these.
OF_THE_WHOLE_PRODUCT = {"benchmarks", "conformance", "docs", "examples", "faults", "surface"}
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


def test_each_folder_of_tests_is_named_after_a_package():
    tests, package = REPOSITORY / "tests", REPOSITORY / "src/kuntur"
    folders = {path.parent.relative_to(tests).as_posix() for path in tests.rglob("test_*.py")}
    assert {name for name in folders if not (package / name).is_dir()} == OF_THE_WHOLE_PRODUCT
