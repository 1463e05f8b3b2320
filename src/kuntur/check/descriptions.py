"""Checking a submit file."""

import itertools
import re
from collections.abc import Iterator, Sequence

from kuntur.check.findings import Findings
from kuntur.classad import Ad
from kuntur.config import Config, ConfigError, Origin
from kuntur.model import wording
from kuntur.model.spelling import closest
from kuntur.submit import Checks, Description, Files, Site, Submission
from kuntur.submit.commands import BY_NAME, BY_SPELLING
from kuntur.submit.unmet import unmet_requests


def check_description(
    text: str, file: str, definitions: Sequence[str], site: Site, config: Config, slots: Sequence[Ad]
) -> Findings:
    """`definitions` are NAME=VALUE, as condor_submit takes them."""
    checks = gathering_checks(site)
    submission = Submission(Description(site, file), config, checks, itertools.count(1).__next__)
    try:
        submission.reader.take_definitions(definitions)
        if re.search(r"(?im)^\s*(queue|iterate|include|use)\b", text) or not text.strip():
            submission.read(text, file)
        else:  # DAGMan, -queue and the Python API supply one
            submission.read(text, file, queue="")
            checks.warn("there is no queue statement, which condor_submit needs", Origin(file))
    except ConfigError as error:
        error.locate(Origin(file))
        slips = _misspelled(submission.description, text)
        return Findings([*(checks.errors or ()), str(error)], [*checks.warnings, *slips])
    jobs = wording.count(sum(cluster.count for cluster in submission.clusters), "job")
    return Findings(checks.errors or [], warnings_of(submission, slots), jobs)


def gathering_checks(site: Site) -> Checks:
    checks = Checks(Files(), "skip" if site.settings["SUBMIT_SKIP_FILECHECKS"] else "error")
    checks.errors = []
    return checks


def warnings_of(submission: Submission, slots: Sequence[Ad]) -> list[str]:
    if not submission.clusters:
        return submission.warnings()
    return [*submission.warnings(), *submission.doubts().likely(), *unmet_requests(submission, slots)]


def _misspelled(description: Description, text: str) -> Iterator[str]:
    """Where no job could be made, it is not known which lines went unused; and a slip may be the cause."""
    referred = set(re.findall(r"\((\w+)", text.lower()))
    for key, (name, origin) in description.definitions.items():
        is_idle = key not in BY_SPELLING and key not in referred and "." not in key
        if is_idle and (near := closest(key, (each for each in BY_NAME if "<" not in each))):
            yield f"{origin}: {name} is not a command. Did you mean {near}?"
