"""classad_eval: evaluate expressions in ads given on the command line or in files."""

import re

from kuntur.classad import Ad, ParseError, parse, unparse
from kuntur.classad.convert import ad_from_node
from kuntur.classad.formats import read_ads
from kuntur.classad.syntax import AdNode
from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import POSITIONAL, Arguments, Option, UsageError, unsupported

OPTIONS = (
    Option("q|uiet", "", "from here on, do not print the ad before each value"),
    Option("f|ile m|y-file", "FILE", "start again from the first ad in FILE"),
    Option("t|arget-file", "FILE", "take the first ad in FILE as TARGET"),
    *unsupported("d|ebug"),
)


@command("classad_eval", "[options] AD|NAME=VALUE|EXPRESSION...", OPTIONS)
def main(arguments: Arguments) -> int:
    if not arguments.positionals:
        raise UsageError("give an expression, as in: classad_eval 'a = 2' 'a * 2'")
    my, target, quiet = Ad(), None, False
    for given in arguments:
        if given.name == "quiet":
            quiet = True
        elif given.name == "file":
            my = _first_ad(given.values[0])
        elif given.name == "target-file":
            target = _first_ad(given.values[0])
        elif given.name == POSITIONAL:
            _take(given.values[0], my, target, quiet)
    return 0


def _take(text: str, my: Ad, target: Ad | None, quiet: bool) -> None:
    """Add an ad or assignments to `my`, or else print the value of an expression."""
    assigns = re.match(r"\s*\w+\s*=(?![=]|[?!]=)", text)
    try:
        expr = parse(f"[{text}]" if assigns else text)
    except ParseError as error:
        raise ParseError(f"cannot read {text!r:.80}: {error}") from None
    if isinstance(expr.node, AdNode):
        my.update(ad_from_node(expr.node))
        return
    if not quiet:
        print(unparse(my))
    print(unparse(expr.evaluate(my, target)))


def _first_ad(path: str) -> Ad:
    with open(path, encoding="utf-8", errors="surrogateescape") as file:
        try:
            ad = next(read_ads(file), None)
        except ParseError as error:
            raise ParseError(f"{path}, {error}") from None
    if ad is None:
        raise UsageError(f"{path} holds no ad")
    return ad
