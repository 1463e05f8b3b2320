"""Generated expressions, with real HTCondor as the judge."""

import json
import random
import sys
import tempfile
from pathlib import Path

from support import require, run

LANGUAGES = Path(__file__).parents[2] / "conformance" / "languages"
LEAVES = ["0", "1", "7", "-3", "2.5", "0.0", "true", "false", "undefined", "error", '"a"', '"B"', '""']
LEAVES += ["x", "y", "TARGET.x", "absent", "{1, 2.5}"]
OPERATORS = [
    "+",
    "-",
    "*",
    "/",
    "%",
    "<",
    "<=",
    "==",
    "!=",
    ">=",
    ">",
    "is",
    "isnt",
    "&&",
    "||",
    "&",
    "|",
    "^",
]
FUNCTIONS = ["int", "real", "string", "bool", "floor", "size", "isError", "isUndefined", "toUpper"]
SHAPES = [f"{{}} {operator} {{}}" for operator in OPERATORS] * 2 + [f"{name}({{}})" for name in FUNCTIONS]
SHAPES += ["({})", "!({})", "-({})", "{} ? {} : {}", "{} ?: ({})"] * 4


def expression(dice, depth):
    if not depth:
        return dice.choice(LEAVES)
    shape = dice.choice(SHAPES)
    return shape.format(*(expression(dice, dice.randrange(depth)) for _ in range(shape.count("{}"))))


def test_generated_expressions_evaluate_as_in_htcondor():
    require("htcondor")
    dice = random.Random(1)
    ads = {"topic": "generated", "my": "[x = 2]", "target": "[x = 5; y = x + TARGET.x]"}
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        cases = Path(folder, "generated.jsonl")
        lines = (json.dumps({"id": n, "eval": expression(dice, 4), **ads}) + "\n" for n in range(2000))
        cases.write_text("".join(lines))
        Path(folder).chmod(0o755)
        cases.chmod(0o666)  # HTCondor runs as another user
        run(sys.executable, LANGUAGES, "--reference", "--record", cases)
        assert run(sys.executable, LANGUAGES, cases).stdout == "2000 passed, 0 failed\n"
