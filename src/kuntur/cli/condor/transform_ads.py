"""condor_transform_ads: apply transforms to the ads in files, to try them out or to rewrite the ads."""

import sys
import time
from collections.abc import Iterable, Iterator

from kuntur.classad import Ad, Context
from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import POSITIONAL, Arguments, Given, Option, UsageError, unsupported
from kuntur.cli.condor.output import listing_of, whole_ad_form
from kuntur.cli.condor.selecting import LocalAds, ads_in_file
from kuntur.config import Config, ConfigError, Statement, load, logical_lines, read_text
from kuntur.config.lines import split_words
from kuntur.transform import Transform, configured_transform, load_user_maps

MAX_COPIES = 100_000
FORMS = "long|json|xml|new|auto"
PREFIXES = {"jobtransforms": "JOB_TRANSFORM_", "jobroute": "JOB_ROUTER_ROUTE_"}

OPTIONS = (
    Option("r|ules", "FILE", "apply the transform in this file"),
    Option("jobt|ransforms", "NAMES", "apply JOB_TRANSFORM_<name> for each of these names"),
    Option("jobr|oute", "NAME", "apply JOB_ROUTER_ROUTE_<name>"),
    Option("i|n", "FILE", "read ads from this file; - is standard input", suffix=FORMS),
    Option("o|ut", "FILE", "write the ads to this file", suffix=FORMS),
    Option("l|ong", "", "write the long form (the default)"),
    Option("js|on", "", "write JSON"),
    Option("x|ml", "", "write XML"),
    Option("verb|ose", "", "print each command to standard error as it is carried out"),
    Option("ter|se", "", "undo -verbose"),
    *unsupported("d|ebug", "unit|-test", "test|ing", "convert|oldroutes"),
)


@command(
    "condor_transform_ads", "-rules FILE [options] [MACRO=VALUE]... [FILE]...", OPTIONS, prefix="ERROR: "
)
def main(arguments: Arguments) -> int:
    config = load("XFORM")
    transforms = _transforms(config, arguments)
    macros = dict(word.split("=", 1) for word in arguments.positionals if "=" in word)
    context = Context(time.time(), user_maps=load_user_maps(config))
    loud = (chosen := arguments.last("verbose", "terse")) and chosen.name == "verbose"
    for notice in config.notices:
        _tell(f"Warning: {notice}")
    warnings: list[str] = []
    results: list[Ad] = []
    rounds = [macros | each for each in _rounds(config, transforms[-1].repetition)]
    for original in _input(arguments):
        for variables in rounds:
            ad, own = original.copy(), {name.lower(): value for name, value in variables.items()}
            for transform in transforms:
                if loud:
                    _tell(f"# Ad {len(results) + 1}, transform {transform.name}")
                transform.apply(ad, context, warnings.append, macros=own, trace=_tell if loud else None)
            results.append(ad)
    _write(results, arguments)
    for warning in dict.fromkeys(warnings):
        _tell(f"Warning: {warning}")
    return 0


def _tell(line: str) -> None:
    print(line, file=sys.stderr)


def _transforms(config: Config, arguments: Arguments) -> list[Transform]:
    transforms = []
    for option, values, _ in arguments:
        if option in PREFIXES:
            transforms += [
                configured_transform(config, PREFIXES[option], name) for name in split_words(values[0])
            ]
        elif option == "rules":
            lines = logical_lines(read_text(values[0]), values[0])
            transforms.append(Transform(values[0], lines, config.snapshot(), config.environ))
            # A rules file may be a configuration, whose transforms a later option names.
            for assignment in transforms[-1].assignments:
                if assignment.name.upper().startswith(tuple(PREFIXES.values())):
                    config.define(*assignment)
    if not transforms:
        raise UsageError("name a transform with -rules, -jobtransforms or -jobroute")
    if any(transform.repetition for transform in transforms[:-1]):
        raise UsageError("only the last rules file can have TRANSFORM with arguments")
    return transforms


def _rounds(config: Config, repetition: Statement | None) -> Iterator[dict[str, str]]:
    """The macros of each copy that is made of an ad. TRANSFORM takes the arguments of `queue`."""
    if repetition is None:
        yield {}
        return
    from kuntur.submit import Description, Site, parse_queue

    queue = parse_queue(
        repetition,
        Description(Site.here(config)),
        lambda message, origin: _tell(f"Warning: {origin}: {message}"),
    )
    if queue.jobs > MAX_COPIES:
        raise ConfigError(f"TRANSFORM makes at most {MAX_COPIES:,} copies of an ad", repetition.origin)
    for row, (index, values) in enumerate(zip(queue.indexes, queue.rows, strict=True)):
        variables = dict(zip(queue.names, values, strict=True))
        for step in range(queue.steps):
            yield {"Row": str(row), "ItemIndex": str(index), "Step": str(step), **variables}


def _form(suffix: str) -> str:
    return suffix.partition(",")[0].lower().replace("nosort", "")


def _input(arguments: Arguments) -> Iterator[Ad]:
    files = [
        each
        for each in arguments
        if each.name == "in" or (each.name == POSITIONAL and "=" not in each.values[0])
    ]
    if not files:
        raise UsageError("name a file of ads, or - for standard input")
    for _, (path,), suffix in files:
        yield from ads_in_file(path, _form(suffix))


def _write(ads: Iterable[Ad], arguments: Arguments) -> None:
    out = arguments.last("out") or Given("out", ("-",))
    form = _form(out.suffix).replace("auto", "") or whole_ad_form(arguments) or "long"
    listing = listing_of(Arguments([Given("long", (), form)]))
    assert listing
    pieces = listing(LocalAds(ads))
    if out.values == ("-",):
        sys.stdout.writelines(pieces)
    else:
        with open(out.values[0], "w", encoding="utf-8", errors="surrogateescape") as file:
            file.writelines(pieces)
