"""A job's ad while it is being made, and all that a rule may look at."""

from collections.abc import Callable, Mapping
from typing import Literal

from kuntur.classad import Stored
from kuntur.config import Origin
from kuntur.config.errors import excerpt
from kuntur.submit.commands import BY_NAME, BY_SPELLING, SECTION_OF, Section
from kuntur.submit.description import Description
from kuntur.submit.errors import SubmitError
from kuntur.submit.files import PATH_CHARS_MAX, UnseenFiles, absolute
from kuntur.submit.kinds import BOOLEAN, PATH, Kind

Strictness = Literal["error", "warn", "skip"]
WARNINGS_MAX = 20

_ASKS_FOR_NOTHING = ("0", "false", "no", "undefined", '""')


class Checks:
    """How one submission looks at files, and what it has to warn of."""

    def __init__(
        self, files: UnseenFiles, strictness: Strictness = "error", allows_crlf: bool = False
    ) -> None:
        self.files = files
        self.strictness = strictness  # for inputs and outputs; a job cannot do without its program
        self.allows_crlf = allows_crlf
        self.warnings: list[str] = []
        # If this is made a list, it gathers the errors that do not keep the rest of an ad from being made.
        self.errors: list[str] | None = None
        # Where jobs will write, and whether failing to create such a folder is an error.
        self.folders: dict[str, bool] = {}

    def warn(self, message: str, origin: Origin | None = None) -> None:
        warning = f"{origin}: {message}" if origin else message
        if len(self.warnings) < WARNINGS_MAX and warning not in self.warnings:
            self.warnings.append(warning)


class Draft:
    """Rules read commands with `text` and `value`, and attributes with `get`.

    They must read nothing else that can differ between jobs: what they read decides when they are run again.
    """

    def __init__(self, description: Description, checks: Checks, origin: Origin) -> None:
        self.description = description
        self.site = description.site
        self.settings = description.site.settings
        self.checks = checks
        self.files = checks.files
        # For each command that was given, the spellings used.
        self.given: dict[str, list[str]] = {}
        for key in description.values:
            if command := BY_SPELLING.get(key):
                self.given[command.name] = [each for each in command.spellings if each in description.values]
        # By lower-case name: what rules have just written, and what earlier ones left.
        self.written: dict[str, Stored] = {}
        self.earlier: Mapping[str, Stored] = {}
        self.spellings: dict[str, str] = {}
        self.reads: set[str] = set()
        self._origin = origin
        self._unsupported = {
            name for name in self.given if SECTION_OF[name].lacks or SECTION_OF[name].is_ignored
        }

    def lookup(self, key: str) -> Stored | None:
        self.reads.add(key)
        value = self.written.get(key)
        return self.earlier.get(key) if value is None else value

    def get(self, attribute: str) -> Stored | None:
        return self.lookup(attribute.lower())

    def get_text(self, attribute: str) -> str:
        value = self.get(attribute)
        return value if isinstance(value, str) else ""

    def has(self, attribute: str) -> bool:
        return self.get(attribute) is not None

    def set(self, attribute: str, value: Stored) -> None:
        key = attribute.lower()
        self.written[key] = value
        if key not in self.spellings:
            self.spellings[key] = attribute

    def default(self, attribute: str, value: Stored) -> None:
        if not self.has(attribute):
            self.set(attribute, value)

    def macro(self, name: str) -> str:
        text = self.description.value(name) or ""
        if "\0" in text:
            raise SubmitError(f"the value of {name} holds a NUL character", self._origin)
        return text.strip(" \t\n")

    def text(self, command: str) -> str:
        """A command's expanded text; "" if it was not given."""
        for key in self.given.get(command, ()):
            if text := self.macro(key):
                if command in self._unsupported:
                    self.report_unsupported(command, text, SECTION_OF[command])
                return text
        return ""

    def value(self, command: str, setting: str = "") -> Stored | None:
        """A command's value, of the type that the table gives it, or else that of a setting."""
        kind = BY_NAME[command].kind
        if text := self.text(command):
            return self.convert(command, kind, text)
        return self.setting(setting, kind) if setting else None

    def setting(self, name: str, kind: Kind) -> Stored | None:
        text = self.settings[name]
        try:
            return kind.convert(text) if text else None
        except ValueError as error:
            raise SubmitError(f"the setting {name} = {excerpt(text)[1:-1]}: {error}") from None

    def convert(self, name: str, kind: Kind, text: str) -> Stored:
        try:
            value = kind.convert(text)
        except ValueError as error:
            raise self.mistake(name, str(error)) from None
        return self.path(str(value)) if kind is PATH else value

    def copy(self, command: str) -> Stored | None:
        """Put a command's value, if it has one, in its attribute."""
        value = self.value(command)
        if value is not None:
            self.set(BY_NAME[command].attribute, value)
        return value

    def path(self, name: str) -> str:
        return absolute(self.get_text("Iwd"), name)

    def check_file(self, command: str, check: Callable[[str], str], path: str) -> None:
        """Apply one of the checks of `files` to an input or an output."""
        strictness = self.strictness()
        if strictness != "skip" and (problem := check(path)):
            self.object_to(command, problem, strictness)

    def check_written(self, command: str, path: str) -> None:
        self.check_file(command, self.files.writable, path)
        if self.files.are_seen and len(path) <= PATH_CHARS_MAX:
            self.checks.folders[path.rpartition("/")[0] or "/"] = self.strictness() == "error"

    def strictness(self) -> Strictness:
        if "skip_filechecks" not in self.given:
            return self.checks.strictness
        text = self.text("skip_filechecks")
        if text.lower() == "warn":
            return "warn"
        is_skipped = text and self.convert("skip_filechecks", BOOLEAN, text)
        return "skip" if is_skipped else self.checks.strictness

    def object_to(self, name: str, problem: str, strictness: Strictness) -> None:
        errors = self.checks.errors
        if strictness != "error":
            self.warn(name, problem)
        elif errors is None:
            raise self.mistake(name, problem)
        elif len(errors) < WARNINGS_MAX and (error := str(self.mistake(name, problem))) not in errors:
            errors.append(error)

    def warn(self, name: str, advice: str) -> None:
        mistake = self.mistake(name, advice)
        self.checks.warn(mistake.message, mistake.origin)

    def mistake(self, name: str, advice: str) -> SubmitError:
        """An error that quotes the line of a command or macro; or of the queue statement, if it has none."""
        keys = self.given.get(name) or [name.lower()]
        key = next((key for key in keys if self.description.values.get(key)), None)
        if key is None:
            return SubmitError(advice, self._origin)
        spelled, origin = self.description.definitions[key]
        return SubmitError(f"{spelled} = {excerpt(self.macro(key))[1:-1]}: {advice}", origin)

    def report_unsupported(self, command: str, text: str, section: Section) -> None:
        if self.site.is_dry_run or text.lower() in _ASKS_FOR_NOTHING:
            return
        lacks = section.lacks
        if lacks and self.checks.errors is None:
            raise self.mistake(command, f"Kuntur does not support {lacks} yet; -dry-run shows the job's ad")
        refusal = f"Kuntur does not support {lacks} yet, and would refuse the job"
        self.warn(command, refusal if lacks else "this command has no effect in Kuntur")
