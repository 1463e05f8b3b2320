"""Print format files: a SELECT line, a line for each column, then WHERE, GROUP BY and SUMMARY."""

import re
from collections.abc import Callable, Iterator

from kuntur.classad import UNDEFINED, Ad, Expr, Value
from kuntur.cli.condor import cells, job_tables, slot_tables
from kuntur.cli.condor.layout import Layout, SortKey
from kuntur.cli.condor.options import UsageError
from kuntur.cli.condor.printf import printf, unescape
from kuntur.cli.condor.selecting import all_of
from kuntur.cli.condor.table import Cell, Column
from kuntur.config import read_text
from kuntur.model.states import JobStatus

_WORD = r"""'[^']*'|"(?:\\.|[^"\\])*"|\S+"""
_VALUED = ("AS", "WIDTH", "PRINTF", "PRINTAS", "OR")
_FLAGS = ("FIT", "TRUNCATE", "LEFT", "RIGHT", "NOPREFIX", "NOSUFFIX")
_OMITTED = {
    "NOTITLE": ("title",),
    "NOHEADER": ("headings",),
    "NOSUMMARY": ("summary",),
    "BARE": ("title", "headings", "summary"),
}
_STATUS_NAMES = {status.value: status.name.capitalize() for status in JobStatus}

# PRINTAS functions that read attributes of their own choice, and those that show the column's number.
_OF_THE_AD = {
    "ACTIVITY_CODE": slot_tables.ACTIVITY_CODE,
    "BATCH_NAME": Cell(("JobBatchName", "ClusterId"), job_tables.batch_name),
    "BUFFER_IO_MISC": job_tables.TRANSFER_STATE,
    "CPU_TIME": job_tables.RUN_TIME.cell,
    "CPU_UTIL": job_tables.CPU_UTILIZATION,
    "DAG_OWNER": Cell(("DAGNodeName", "Owner"), lambda ad: ad.text("DAGNodeName") or ad.text("Owner")),
    "JOB_COMMAND": job_tables.COMMAND,
    "JOB_DESCRIPTION": job_tables.DESCRIPTION,
    "JOB_ID": job_tables.JOB_ID,
    "JOB_STATUS": job_tables.STATUS,
    "MEMORY_USAGE": job_tables.SIZE_MB,
    "OWNER": job_tables.OWNER.cell,
    "PLATFORM": slot_tables.PLATFORM,
    "REMOTE_HOST": job_tables.HOST,
}
_OF_A_NUMBER: dict[str, Callable[[float], str]] = {
    "ACTIVITY_TIME": slot_tables.elapsed,
    "DATE": cells.date,
    "ELAPSED_TIME": slot_tables.elapsed,
    "JOB_FACTORY_MODE": job_tables.factory_mode,
    "JOB_STATUS_RAW": lambda status: _STATUS_NAMES.get(int(status), "Unk"),
    "JOB_UNIVERSE": job_tables.universe_name,
    "LOAD_AVG": "{:.3f}".format,
    "QDATE": cells.date,
    "READABLE_BYTES": cells.size,
    "READABLE_KB": lambda count: cells.size(count * 2**10),
    "READABLE_MB": cells.megabytes,
    "RUNTIME": cells.duration,
    "TIME": cells.duration,
}


class _Reader:
    def __init__(self) -> None:
        self.layout = Layout(())
        self._after = " "
        self._section: Callable[[str], None] | None = None

    def read(self, line: str) -> None:
        keyword, rest = [*line.split(None, 1), ""][:2]
        if keyword == "SELECT":
            self._select(iter(re.findall(_WORD, rest)))
            self._section = self._column
        elif self._section is None:
            raise UsageError("a print format starts with SELECT")
        elif keyword in ("WHERE", "AND"):
            constraint = all_of(self.layout.constraint, str(cells.expression(rest)))
            self.layout = self.layout._replace(constraint=constraint)
        elif keyword == "SUMMARY" and rest in ("", "STANDARD", "NONE"):
            self.layout = self.layout._replace(summary=rest != "NONE")
        elif keyword == "GROUP":
            self._section = self._sort_key
            if key := rest.removeprefix("BY").strip():
                self._sort_key(key)
        else:
            self._section(line)

    def _select(self, words: Iterator[str]) -> None:
        omitted: set[str] = set()
        for word in words:
            if word == "FIELDSUFFIX":
                self._after = unescape(_value(word, words))
            elif word in _OMITTED:
                omitted.update(_OMITTED[word])
            else:
                raise UsageError(f"SELECT {word} is not supported by Kuntur")
        title, headings, summary = (part not in omitted for part in _OMITTED["BARE"])
        self.layout = Layout((), title, headings, summary)

    def _sort_key(self, line: str) -> None:
        text = re.sub(r"\s(A|DE)SCENDING$", "", line)
        key = SortKey(cells.expression(text), line.endswith("DESCENDING"))
        self.layout = self.layout._replace(order=[*self.layout.order, key])

    def _column(self, line: str) -> None:
        keywords = (word for word in re.finditer(_WORD, line) if word[0] in _VALUED + _FLAGS)
        end = next((word.start() for word in keywords), len(line))
        words = iter(re.findall(_WORD, line[end:]))
        settings = {word: "" if word in _FLAGS else _value(word, words) for word in words}
        if unknown := settings.keys() - {*_VALUED, *_FLAGS}:
            raise UsageError(f"{min(unknown)} is not a keyword of a column")
        width = _width(settings)
        cell = _cell(cells.expression(line[:end]), settings, abs(width))
        column = Column(
            settings.get("AS", line[:end].strip()), width, cell, self._after * ("NOSUFFIX" not in settings)
        )
        self.layout = self.layout._replace(columns=[*self.layout.columns, column])


def read_print_format(path: str, standard: Layout) -> Layout:
    """A file that has no columns keeps those of `standard`, unless it leaves out the headings too."""
    reader = _Reader()
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        try:
            if line and not line.startswith("#"):
                reader.read(line)
        except UsageError as error:
            raise UsageError(f"{path}, line {number}: {error}") from None
    layout = reader.layout
    return layout._replace(columns=standard.columns) if layout.headings and not layout.columns else layout


def _value(keyword: str, words: Iterator[str]) -> str:
    word = next(words, None)
    if word is None:
        raise UsageError(f"{keyword} needs a value")
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"" else word


def _width(settings: dict[str, str]) -> int:
    text = settings.get("WIDTH", "0")
    if not re.fullmatch(r"AUTO|-?[0-9]{1,4}", text):
        raise UsageError(f"WIDTH needs a number or AUTO, not {text!r}")
    width = 1 if text == "AUTO" else int(text)
    return -abs(width) if "LEFT" in settings else abs(width) or 1 if "RIGHT" in settings else width


def _cell(expr: Expr, settings: dict[str, str], width: int) -> Cell:
    function = settings.get("PRINTAS", "").upper()
    if function in _OF_THE_AD:
        shown = _OF_THE_AD[function]
    elif function in _OF_A_NUMBER:
        shown = cells.evaluated(expr, lambda value: _number(_OF_A_NUMBER[function], value))
    elif function:
        raise UsageError(f"PRINTAS {function} is not supported by Kuntur")
    else:
        shown = printf(settings.get("PRINTF", "%v"), expr)
    filler = settings.get("OR")

    def text(ad: Ad) -> str:
        if filler and function not in _OF_THE_AD and expr.evaluate(ad) is UNDEFINED:
            return filler[0] * (max(width, 1) if len(filler) > 1 else 1)
        return shown.text(ad)[: width if "TRUNCATE" in settings and width > 1 else None]

    return Cell(shown.reads, text)


def _number(show: Callable[[float], str], value: Value) -> str:
    number = cells.number_of(value)
    return "" if number is None else show(number)
