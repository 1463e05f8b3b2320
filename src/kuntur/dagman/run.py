"""What makes one run of a DAG the same run, through any number of DAGMan processes."""

import json
import os
from typing import NamedTuple

from kuntur.config import Config
from kuntur.dagman import rescue
from kuntur.dagman.files import Paths
from kuntur.dagman.options import Options

ATTRIBUTE = "DAG_Run"


class Run(NamedTuple):
    """Kept in the lock file, for another DAGMan job, and in the job's ad, which outlasts that file."""

    token: str  # makes its submissions' ids its own
    start: str  # the rescue file or save point that it began from
    rescue: str  # the one that it writes if it fails

    @classmethod
    def new(cls, paths: Paths, options: Options, config: Config) -> "Run":
        start = rescue.starting_point(paths, options, config)
        if (number := rescue.number_of(paths, start)) and os.path.exists(start):
            rescue.set_aside(paths, after=number)
        number = min(max(rescue.numbers(paths), default=0) + 1, rescue.highest_number(config))
        return cls(os.urandom(16).hex(), start, rescue.path_of(paths, number) if number else "")

    @classmethod
    def parse(cls, text: str) -> "Run | None":
        """None for any other text, such as that of HTCondor's lock file."""
        try:
            return cls(**{name: str(value) for name, value in json.loads(text).items()})
        except (ValueError, TypeError, AttributeError):
            return None

    def __str__(self) -> str:
        return json.dumps(self._asdict())
