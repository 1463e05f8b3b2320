"""Submitting, for the commands that write or find a description of their own."""

import sys

from kuntur.client import AccessPoint
from kuntur.config import Config
from kuntur.submit import Checks, Description, Files, Site, Submission

BY_JOB_SUBMIT, BY_JOBSET_SUBMIT = 3, 5  # JobSubmitMethod


class Submitter:
    def __init__(self, config: Config, access_point: AccessPoint, method: int = 0) -> None:
        self._config, self._access_point = config, access_point
        commands = access_point.extended_commands()
        self._site = Site.here(config, commands)._replace(method=method)
        self._checks = Checks(Files(), "skip" if self._site.settings["SUBMIT_SKIP_FILECHECKS"] else "error")

    def begin(self, file: str = "") -> Submission:
        description = Description(self._site, file)
        return Submission(description, self._config, self._checks, self._access_point.reserve_cluster)

    def send(self, first: Submission, *others: Submission) -> None:
        """Queue all their jobs, or none. The first then lists every cluster."""
        of_unused = self._config.boolean("WARN_ON_UNUSED_SUBMIT_FILE_MACROS")
        warnings = [warning for each in (first, *others) for warning in each.warnings(of_unused)]
        first.clusters += [cluster for other in others for cluster in other.clusters]
        for warning in dict.fromkeys([*warnings, *first.send(self._access_point)]):
            print(f"WARNING: {warning}", file=sys.stderr)

    def submit(self, text: str, source: str) -> int:
        """Returns the cluster of a description that makes one."""
        submission = self.begin()
        submission.read(text, source)
        self.send(submission)
        return submission.clusters[0].number
