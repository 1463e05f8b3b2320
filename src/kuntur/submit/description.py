"""A submit description: its macros, and the reading of its lines."""

import os
import re
import time
from collections.abc import Iterable, Iterator

from kuntur.config import VARYING, Config, Line, Macros, Origin, Reader, Statement, logical_lines
from kuntur.config.errors import excerpt
from kuntur.submit.errors import SubmitError
from kuntur.submit.site import PLATFORM_MACROS, Site

ATTRIBUTE_PREFIX = "my."
_DAG_KEYWORDS = ("job", "parent", "subdag", "splice", "vars", "script", "final", "submit-description")


def literal(text: str) -> str:
    """Macro text that expands to exactly `text`."""
    return text.replace("$", "$(DOLLAR)")


def macro_name(name: str) -> str:
    return "MY." + name[1:] if name.startswith("+") else name


def is_definition(word: str) -> bool:
    """Whether a word of a command line is NAME=VALUE, and not a file."""
    return bool(re.match(r"\+?[\w.]+\s*=", word)) and not os.path.isfile(word)


class Description(Macros):
    """Commands and macros are one table. The automatic variables count where it has no entry."""

    def __init__(self, site: Site, file: str = "") -> None:
        super().__init__(site.environ, directory=site.directory)
        self.site = site
        self.used: set[str] = set()
        self.reads = self.used
        today = time.localtime(site.now)
        self.automatic = {name.lower(): literal(site.settings[name]) for name in PLATFORM_MACROS} | {
            "islinux": "true",
            "iswindows": "false",
            "submit_file": literal(file),
            "submit_time": str(site.now),
            "year": str(today.tm_year),
            "month": f"{today.tm_mon:02}",
            "day": f"{today.tm_mday:02}",
            "jobid": "$(ClusterId).$(ProcId)",
            "joblistid": "$(ClusterId)",
            "request_cpus": "$(RequestCpus)",
            "request_memory": "$(RequestMemory)",
            "vm_memory": "$(request_memory)",
            "vm_vcpus": "$(request_cpus)",
            **dict.fromkeys(("cluster", "clusterid"), "1"),
            **dict.fromkeys(("process", "procid", "step", "row", "itemindex"), "0"),
        }

    @property
    def directory(self) -> str:
        """What $Ff starts from is the job's initialdir, and that may differ from job to job."""
        self.note_read(VARYING)
        return self._directory

    @directory.setter
    def directory(self, path: str) -> None:
        self._directory = path

    def lookup(self, key: str) -> str | None:
        value = self.values.get(key)
        return self.automatic.get(key) if value is None else value

    def define(self, name: str, value: str, origin: Origin) -> None:
        super().define(macro_name(name), value, origin)


class DescriptionReader(Reader):
    def __init__(self, description: Description, config: Config) -> None:
        super().__init__(description)
        self._config = config

    def queue_statements(self, text: str, source: str) -> Iterator[Statement]:
        """Read on to each `queue`, and yield what follows that word."""
        return self._queue_statements(logical_lines(text, source))

    def apply(self, text: str, source: str) -> None:
        """Read commands that come from outside the file, such as those of -append."""
        origin = Origin(source)
        for _ in self._queue_statements(Line(line.text, origin) for line in logical_lines(text, source)):
            raise SubmitError("a queue statement cannot stand here", origin)

    def take_definitions(self, words: Iterable[str]) -> None:
        for name, _, value in (word.partition("=") for word in words):
            self.assign(name.strip(), value.strip(), Origin("the command line"))

    def assign(self, name: str, value: str, origin: Origin) -> None:
        if name.lower() == "queue":
            raise SubmitError("queue takes no '=': write `queue 10`")
        super().assign(macro_name(name), value, origin)

    def template(self, category: str, name: str) -> str | None:
        names = [word.lower() for word in self._config.words("SUBMIT_TEMPLATE_NAMES")]
        if category.lower() != "template" or (name and name.lower() not in names):
            return None
        text = self._config.raw(f"SUBMIT_TEMPLATE_{name}") if name else ""
        # What the configuration defines is filled in now; other macros are the description's.
        return text and re.sub(r"(?<!\$)\$\(([A-Za-z_][\w.]*)(?::[^()]*)?\)", self._setting, text)

    def _setting(self, reference: re.Match[str]) -> str:
        return self._config.get(reference[1]) or reference[0]

    def _queue_statements(self, lines: Iterator[Line]) -> Iterator[Statement]:
        for statement in self.read(lines):
            keyword = re.match(r"(?i)(queue|iterate)(?:\s+|$|(?=#))", statement.text)
            if not keyword:
                raise SubmitError(_not_a_command(statement.text), statement.origin)
            yield statement._replace(text=statement.text[keyword.end() :])


def _not_a_command(text: str) -> str:
    first = (text.split() or [text])[0].lower()
    if first in _DAG_KEYWORDS and "=" not in text:
        advice = "this looks like a DAG file, which is for condor_submit_dag"
    elif not text.isprintable() and "\t" not in text:
        advice = "it holds an invisible character, such as a no-break space; type the line again"
    elif "=" in text:
        advice = "the name before '=' must be one word"
    elif first.startswith("qu"):
        advice = "did you mean `queue`?"
    else:
        advice = (
            "write NAME = VALUE, or start a comment with #, or end the line before with \\ to continue it"
        )
    return f"{excerpt(text)} is not a command: {advice}"
