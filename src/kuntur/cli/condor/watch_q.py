"""condor_watch_q: a live table of jobs."""

import contextlib
import os
import re
import select
import shutil
import termios
import time
import tty
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kuntur.classad import quote
from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.cli.condor.watch_view import SWITCHES, View, switch
from kuntur.cli.condor.watching import GONE, Watch, Watched
from kuntur.client import AccessPoint, Selection
from kuntur.config import load
from kuntur.model.errors import Unreachable
from kuntur.model.states import JobStatus

_KEY = "exit-on-key-press"
OPTIONS = (
    Option("u|sers", "USER...", "these users' jobs; by default, yours"),
    Option("cl|usters", "CLUSTER...", "these clusters, and the nodes of those that are DAGs"),
    Option("l|arger-than", "CLUSTER", "this cluster and all later ones"),
    Option("b|atches", "NAME...", "the batches of these names"),
    Option("f|iles", "LOG...", "the jobs in these event logs"),
    Option("sc|hedd", "NAME", "the access point's name"),
    Option("coll|ector", "HOST", "another pool's central manager"),
    Option(
        "exit",
        "WHICH,STATE[,STATUS]",
        "exit once all, any or none are active, idle, running, held, done or removed",
    ),
    Option("i|nterval", "SECONDS", "between updates; 0.5 by default"),
    Option("g|roupby", "WHAT", "a row for each batch, the default; log; or cluster"),
    Option("summary-t|ype", "KIND", "totals, the default, or percentages"),
    *(
        Option(f"{prefix}{name}", "", f"do not {words}" if prefix else words)
        for name, words in (SWITCHES | {_KEY: "exit when a key is pressed"}).items()
        for prefix in ("", "no-")
    ),
    *unsupported("de|bug", "exited-row-decay", "decay-start-at-read", "no-decay-start-at-read"),
)
REDISCOVER_S = 2
_STATES = {
    "active": [status for status in JobStatus if status not in GONE],
    "done": [JobStatus.COMPLETED],
    **{
        status.name.lower(): [status]
        for status in (JobStatus.IDLE, JobStatus.RUNNING, JobStatus.HELD, JobStatus.REMOVED)
    },
}


class Exit(NamedTuple):
    which: str
    state: str
    status: int

    @classmethod
    def parse(cls, text: str) -> "Exit":
        found = re.fullmatch(rf"(all|any|none),({'|'.join(_STATES)})(?:,([0-9]{{1,3}}))?", text.lower())
        if not found or int(found[3] or 0) > 255:
            raise UsageError(f"-exit needs all|any|none,{'|'.join(_STATES)}[,STATUS], not {text!r}")
        return cls(found[1], found[2], int(found[3] or 0))

    def is_met(self, clusters: list[Watched]) -> bool:
        counts = sum((each.counts for each in clusters), Counter[JobStatus]())
        matching = sum(counts[status] for status in _STATES[self.state])
        if self.which == "any":
            return matching > 0
        is_whole = counts.total() > 0 and not any(each.is_growing for each in clusters)
        return is_whole and matching == (counts.total() if self.which == "all" else 0)


@command("condor_watch_q", "[options]", OPTIONS)
def main(arguments: Arguments) -> int:
    if arguments.positionals:
        raise UsageError(
            f"say what {arguments.positionals[0]!r} is, with -clusters, -users, -batches or -files"
        )
    exits, interval_s = list(map(Exit.parse, arguments.values("exit"))), _interval_s(arguments)
    watch = Watch()
    view = View(arguments, watch)
    for path in arguments.values("files"):
        watch.add_log(path)
    discover = _discoverer(arguments, watch)
    discover()
    if not watch:
        print(*watch.troubles, "No jobs found, exiting...", sep="\n")
        return 0
    discovered_at = time.monotonic()
    with contextlib.suppress(KeyboardInterrupt), _keys(switch(arguments, _KEY, True)) as keys:
        while True:
            clusters = watch.catch_up()
            view.show(clusters, shutil.get_terminal_size())
            if met := next((each for each in exits if each.is_met(clusters)), None):
                print(f'Exiting with code {met.status} because of condition "{met.which} {met.state}"')
                return met.status
            if select.select(keys, [], [], interval_s)[0]:
                break
            if time.monotonic() > discovered_at + REDISCOVER_S:
                with contextlib.suppress(Unreachable):  # the logs tell of the known jobs meanwhile
                    discover()
                discovered_at = time.monotonic()
    return 0


def _interval_s(arguments: Arguments) -> float:
    text = arguments.value("interval") or "0.5"
    if not re.fullmatch(r"[0-9]{0,6}\.?[0-9]{1,6}", text) or not float(text):
        raise UsageError(f"-interval needs a number of seconds above zero, not {text!r}")
    return float(text)


def _discoverer(arguments: Arguments, watch: Watch) -> Callable[[], None]:
    clusters, least = arguments.values("clusters"), arguments.integer("larger-than")
    if wrong := [word for word in clusters if not re.fullmatch("[0-9]{1,9}", word)]:
        raise UsageError(f"-clusters needs numbers, not {wrong[0]!r}")
    tests = [f"ClusterId == {int(number)} || DAGManJobId =?= {int(number)}" for number in clusters]
    tests += [f"JobBatchName =?= {quote(name)}" for name in arguments.values("batches")]
    tests += [] if least is None else [f"ClusterId >= {least}"]
    selections = [Selection(constraint=" || ".join(tests))] if tests else []
    selections += [Selection(owners=arguments.values("users"))] if "users" in arguments else []
    if not selections and "files" in arguments:
        return lambda: None
    access_point = AccessPoint(load(), arguments.value("schedd"), arguments.value("collector"))
    selections = selections or [Selection(owners=[access_point.user()])]
    return lambda: watch.discover(access_point, selections)


@contextlib.contextmanager
def _keys(is_wanted: bool) -> Iterator[list[int]]:
    """The descriptors on which a key press arrives at once. A background process must leave them alone."""
    if not (is_wanted and os.isatty(0) and os.tcgetpgrp(0) == os.getpgrp()):
        yield []
        return
    before = termios.tcgetattr(0)
    try:
        tty.setcbreak(0)
        yield [0]
    finally:
        termios.tcsetattr(0, termios.TCSAFLUSH, before)
