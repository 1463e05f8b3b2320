"""The options of a DAG: one table for condor_submit_dag, condor_dagman, sub-DAGs and the Python API."""

import re
from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import NamedTuple

from kuntur.model.arguments import split_plain_environment
from kuntur.model.errors import KunturError


class Reach(IntEnum):
    """Who is told of an option."""

    SUBMISSION = 0
    DAGMAN = 1
    SUBDAGS = 2


class Row(NamedTuple):
    spellings: str  # as a command's table has them; "|" ends the shortest abbreviation
    value: str  # "" for a switch, "N" for a number
    reach: Reach
    help: str
    aliases: str = ""  # other names that HTCondor's Python API takes

    @property
    def name(self) -> str:
        return self.spellings.split()[0].replace("|", "")


_SUBMISSION, _DAGMAN, _SUBDAGS = Reach
ROWS = (
    Row("f|orce", "", _SUBDAGS, "start from the beginning, and set the files of earlier runs aside"),
    Row("MaxI|dle", "N", _DAGMAN, "submit no node while this many jobs are idle"),
    Row("MaxJ|obs", "N", _DAGMAN, "the most nodes with jobs in the queue"),
    Row("MaxPr|e", "N", _DAGMAN, "the most PRE scripts at once"),
    Row("MaxPo|st", "N", _DAGMAN, "the most POST scripts at once"),
    Row("MaxH|old", "N", _DAGMAN, "the most HOLD scripts at once"),
    Row("Pr|iority", "N", _DAGMAN, "add this to every node's priority"),
    Row("bat|ch-name", "NAME", _DAGMAN, "the batch name of DAGMan and its jobs"),
    Row("batch-i|d", "ID", _DAGMAN, "their batch id"),
    Row("a|ppend", "LINE", _SUBMISSION, "add a line to DAGMan's submit file; may be repeated", "AppendLines"),
    Row("insert_s|ub_file", "FILE", _SUBMISSION, "add a file's lines to it", "AppendFile"),
    Row("con|fig", "FILE", _DAGMAN, "a configuration file for this DAG", "ConfigFile"),
    Row("UseD|agDir", "", _SUBDAGS, "run each DAG from the folder of its file"),
    Row("out|file_dir", "FOLDER", _SUBDAGS, "where to write the dagman.out file"),
    Row("Lock|file", "FILE", _DAGMAN, "the lock file"),
    Row("AutoR|escue", "N", _SUBDAGS, "0 to pass over rescue files, 1 to use the latest"),
    Row("DoRes|cueFrom", "N", _DAGMAN, "resume from the rescue file of this number"),
    Row("Res|cueFile", "FILE", _DAGMAN, "resume from this rescue file"),
    Row("load|_save", "FILE", _DAGMAN, "run again from this save point", "SaveFile"),
    Row("DoRec|overy", "", _DAGMAN, "go on from where the nodes log ends", "DoRecov"),
    Row("up|date_submit", "", _SUBDAGS, "replace DAGMan's submit file, keeping its throttles"),
    Row("do_r|ecurse", "", _SUBMISSION, "write the submit files of sub-DAGs now", "Recurse"),
    Row("no_r|ecurse", "", _SUBMISSION, "write them as their nodes start (the default)"),
    Row("imp|ort_env", "", _SUBDAGS, "give DAGMan this whole environment"),
    Row("inc|lude_env", "NAMES", _SUBDAGS, "give it these variables", "GetFromEnv"),
    Row("insert_e|nv", "NAME=VALUE;...", _SUBDAGS, "set these variables for it", "AddToEnv"),
    Row("AlwaysR|unPost", "", _DAGMAN, "run a POST script even if the PRE script fails", "PostRun"),
    Row("DontAl|waysRunPost", "", _DAGMAN, "do not"),
    Row("not|ification", "WHEN", _SUBDAGS, "when to send mail about DAGMan itself"),
    Row("sup|press_notification", "", _SUBDAGS, "send no mail about nodes' jobs"),
    Row("dont_s|uppress_notification", "", _SUBDAGS, "let them ask for mail"),
    Row("dagm|an", "PROGRAM", _SUBDAGS, "run this in place of condor_dagman", "DagmanPath"),
    Row("de|bug", "N", _DAGMAN, "how much dagman.out says, from 0 to 3", "DebugLevel"),
    Row("v|erbose", "", _SUBMISSION, "accepted: messages always say all"),
    Row("AllowV|ersionMismatch", "", _SUBMISSION, "accepted: any version's submit file runs"),
    Row("SubmitM|ethod", "N", _SUBMISSION, "accepted: both methods give the same jobs"),
)
_REPEATABLE = ("append", "include_env", "insert_env")
_OPPOSITES = {
    "AlwaysRunPost": "DontAlwaysRunPost",
    "suppress_notification": "dont_suppress_notification",
    "do_recurse": "no_recurse",
}


def _key(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")


_BY_KEY = {_key(name): row for row in ROWS for name in (row.name, *row.aliases.split())}


class OptionError(KunturError):
    """An option is unknown, or has a value that it cannot take."""


class Options:
    """Ask for an option by its name in ROWS."""

    def __init__(self, given: Mapping[str, object] | Iterable[tuple[str, object]] = ()) -> None:
        """Names may be in any case, with or without - and _. A switch takes a boolean; others, a list."""
        self._values: dict[str, list[str]] = {}
        for name, value in given.items() if isinstance(given, Mapping) else given:
            for each in value if isinstance(value, list | tuple) else [value]:
                self.set(name, each)

    def set(self, name: str, value: object) -> None:
        if (row := _BY_KEY.get(_key(name))) is None:
            raise OptionError(f"{name!r} is not an option that Kuntur's DAGMan supports")
        text = str(int(value) if isinstance(value, bool) else value).strip()
        if not row.value:
            self._switch(row.name, text.lower() not in ("0", "false", "no"))
            return
        if row.value == "N":
            text = {"true": "1", "false": "0"}.get(text.lower(), text)
            if not re.fullmatch(r"[-+]?[0-9]{1,9}" if row.name == "Priority" else "[0-9]{1,9}", text):
                raise OptionError(f"-{row.name} needs a whole number, not {text!r}")
        if "\n" in text and row.name != "append":
            raise OptionError(f"the value of -{row.name} must be one line")
        self._values[row.name] = [*self.values(row.name), text] if row.name in _REPEATABLE else [text]

    def _switch(self, name: str, is_on: bool) -> None:
        pair = next((pair for pair in _OPPOSITES.items() if name in pair), (name,))
        for each in pair:
            if (each == name) == is_on:
                self._values[each] = []
            else:
                self._values.pop(each, None)

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def values(self, name: str) -> list[str]:
        return self._values.get(name, [])

    def text(self, name: str) -> str:
        return self._values[name][-1] if name in self else ""

    def number(self, name: str, default: int = 0) -> int:
        return int(self.text(name)) if name in self else default

    def choice(self, name: str, default: bool) -> bool:
        """A switch that has an opposite."""
        return name in self or (default and _OPPOSITES[name] not in self)

    def reaching(self, reach: Reach) -> "Options":
        return Options(
            (name, values or True)
            for name, values in self._values.items()
            if _BY_KEY[_key(name)].reach >= reach
        )

    def words(self) -> list[str]:
        """As a command line."""
        words = []
        for name, values in self._values.items():
            words += [word for value in values for word in (f"-{name}", value)] or [f"-{name}"]
        return words


def split_assignments(text: str) -> dict[str, str]:
    """The variables of ENV SET and -insert_env, whose first character may choose what divides them."""
    delimiter = text[0] if text and text[0] in "|;,:#!%&*+-/<>?^~" else ";"
    return {name.strip(): value for name, value in split_plain_environment(text, delimiter).items()}
