"""What a description allows, but its writer hardly meant."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kuntur.classad import Ad, Expr, Stored
from kuntur.config import Origin
from kuntur.config.errors import excerpt
from kuntur.model.run_attributes import NEVER_SET, RUN_ATTRIBUTES, is_of_a_run
from kuntur.model.spelling import closest
from kuntur.model.states import Universe
from kuntur.submit.commands import BY_NAME, BY_SPELLING
from kuntur.submit.delivery import Cluster
from kuntur.submit.description import ATTRIBUTE_PREFIX, Description
from kuntur.submit.files import absolute, is_local
from kuntur.submit.kinds import file_names

JOBS_COMPARED_MAX = 1000
"""How many of each cluster's jobs are held against each other for outputs of one name."""
_POLICIES = (
    "periodic_hold",
    "periodic_release",
    "periodic_remove",
    "periodic_vacate",
    "on_exit_hold",
    "on_exit_remove",
    "retry_until",
)
_SMALL_UNITLESS = {"request_memory": (64, "MB", "GB"), "request_disk": (1000, "KB", "MB")}
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "env")


class Written(NamedTuple):
    """A file that a job leaves on the access point."""

    path: str
    command: str


class Doubts:
    """Each is a message that starts with its place."""

    def __init__(
        self, description: Description, clusters: Sequence[Cluster], variables: Sequence[str]
    ) -> None:
        """`variables` are those of the queue statements, in lower case."""
        self._description, self._clusters, self._variables = description, clusters, variables
        self._last = clusters[-1].ad

    def sure(self) -> list[str]:
        """Those that are certain to do harm, and that cost a submission nothing to find."""
        found = (self._unstartable(), self._overwritten(), self._tildes(), self._macros(are_near=True))
        return list(dict.fromkeys(doubt for each in (*found, self._never_true()) for doubt in each))

    def likely(self) -> list[str]:
        found = (self._macros(are_near=False), self._units(), self._quoting(), self._attributes())
        return list(dict.fromkeys(doubt for each in (self._interpreter(), *found) for doubt in each))

    def at(self, command: str, advice: str) -> str:
        """Quotes the line of a command or a macro, if there is one."""
        description = self._description
        keys = BY_NAME[command].spellings if command in BY_NAME else [command]
        for key in filter(description.values.get, keys):
            name, origin = description.definitions[key]
            name = re.sub(r"(?i)^my\.", "+", name)
            return f"{origin}: {name} = {excerpt(description.values[key])[1:-1]}: {advice}"
        first: Origin | None = next((each.origin for each in description.definitions.values()), None)
        return f"{first.source}: {advice}" if first else advice

    def _raw(self, command: str) -> str:
        return next(filter(None, map(self._description.values.get, BY_NAME[command].spellings)), "")

    def _first_line(self) -> bytes | None:
        """Of a program that is started as it is, by the kernel."""
        ad = self._last
        is_plain = ad.integer("JobUniverse") in (Universe.VANILLA, Universe.LOCAL, Universe.SCHEDULER)
        is_wrapped = ad.boolean("WantContainer") or ad.boolean("WantDocker") or "SingularityImage" in ad
        path = ad.text("Cmd")
        if not is_plain or is_wrapped or ad.get("TransferExecutable") is False or not os.path.isfile(path):
            return None
        try:
            with open(path, "rb") as file:
                return file.readline(256)
        except OSError:
            return None

    def _unstartable(self) -> Iterator[str]:
        line = self._first_line()
        if line and line.startswith(b"\xef\xbb\xbf#!"):
            yield self.at("executable", "a byte-order mark hides its #! line; save it as UTF-8 without one")
        elif line and not line.startswith((b"#!", b"\x7fELF")) and b"\0" not in line:
            example = "/usr/bin/env python3" if self._last.text("Cmd").endswith(".py") else "/bin/sh"
            yield self.at("executable", f"the script cannot start without a first line such as #!{example}")

    def _interpreter(self) -> Iterator[str]:
        found = re.match(rb"#!\s*([^\s\0]+)", self._first_line() or b"")
        if found and not os.path.exists(found[1]):
            missing = found[1].decode(errors="replace")
            yield self.at("executable", f"its first line names {missing}, which this machine does not have")

    def _overwritten(self) -> Iterator[str]:
        writers: dict[str, tuple[int, int]] = {}
        blamed: set[str] = set()
        for cluster in self._clusters:
            # A factory's ad has its first job's values, so only the description tells how the rest differ.
            for proc, changes in enumerate(cluster.jobs[:JOBS_COMPARED_MAX] or self._like_jobs(cluster)):
                job = Ad([(name, value) for name, value in changes.items() if value is not None], cluster.ad)
                if proc == 0:
                    yield from self._destroyed(job)
                for path, command in written_by(job):
                    is_shared = writers.setdefault(path, (cluster.number, proc)) != (cluster.number, proc)
                    if (
                        is_shared
                        and command not in blamed
                        and (cluster.jobs or "$" not in self._raw(command))
                    ):
                        blamed.add(command)
                        cure = "rename it for each job with transfer_output_remaps"
                        cure = cure if command == "transfer_output_files" else "put $(Process) in the name"
                        yield self.at(
                            command, f"several jobs would overwrite {os.path.basename(path)}; {cure}"
                        )

    def _like_jobs(self, cluster: Cluster) -> list[dict[str, Stored | None]]:
        may_differ = "$" in self._raw("initialdir") + self._raw("transfer_output_remaps") + self._raw(
            "output_directory"
        )
        return [{}] * (1 if may_differ else min(cluster.count, 2))

    def _destroyed(self, job: Ad) -> Iterator[str]:
        folder = job.text("Iwd")
        needed = {
            os.path.normpath(absolute(folder, job.text(attribute))): what
            for attribute, what in (("Cmd", "executable"), ("In", "input"), ("UserLog", "log"))
        }
        for path, command in written_by(job):
            if path in needed and command != "transfer_output_files":
                yield self.at(command, f"this would overwrite the job's {needed[path]}")

    def _tildes(self) -> Iterator[str]:
        for command in ("output", "error", "log"):
            if re.match(r"(~|\$HOME|\$\{HOME\})/", self._raw(command)):
                yield self.at(
                    command, "no shell reads this, so it makes a folder of that name; write $ENV(HOME)"
                )

    def _never_true(self) -> Iterator[str]:
        for command in ("requirements", "rank", *_POLICIES):
            text = self._raw(command)
            if "undefined" in text.lower() and (
                found := re.search(r"(?i)(?<!=)(==|!=)\s*undefined\b", re.sub(r'"[^"]*"', '""', text))
            ):
                meant = "=?=" if found[1] == "==" else "=!="
                yield self.at(command, f"{found[1]} undefined is never true; write {meant} undefined")
            for word in _names_in(text):
                if word.lower() in NEVER_SET:
                    yield self.at(command, f"Kuntur does not set {word}, so it is always undefined")

    def _macros(self, are_near: bool) -> Iterator[str]:
        description = self._description
        known = [*description.values, *description.automatic, *self._variables, "dollar", "item"]
        for key, text in description.values.items():
            for name in re.findall(r"(?<!\$)\$\((\w+)\)", text) if key in description.used else ():
                if name.lower() in known or name.lower() not in description.used:
                    continue
                near = closest(name, (each for each in known if each != key and each not in BY_SPELLING), 0.8)
                if near in description.values and near not in description.used:
                    continue  # that line is reported as unused
                if near and are_near:
                    near = description.definitions[near].name if near in description.values else near
                    yield self.at(key, f"$({name}) is not defined, and so is empty. Did you mean $({near})?")
                elif not near and not are_near:
                    hint = f"; for the environment's, write $ENV({name})" * (name in description.environ)
                    yield self.at(key, f"$({name}) is not defined, and so is empty{hint}")

    def _units(self) -> Iterator[str]:
        for command, (least, unit, meant) in _SMALL_UNITLESS.items():
            text = self._raw(command)
            if re.fullmatch(r"[0-9]{1,4}(\.[0-9]+)?", text) and 0 < float(text) <= least:
                yield self.at(command, f"with no unit this is {text} {unit}. Did you mean {text} {meant}?")

    def _quoting(self) -> Iterator[str]:
        arguments, environment = self._raw("arguments"), self._raw("environment")
        if not arguments.startswith('"') and re.search(r"(^|\s)'[^']*'(\s|$)", arguments):
            advice = "single quotes group words only inside double quotes: write "
            yield self.at("arguments", f'{advice}"{arguments:.60}"')
        is_shell = os.path.basename(self._last.text("Cmd")) in _SHELLS and re.search(r"-\w*c\b", arguments)
        bare = re.sub("'[^']*'", "", arguments.strip('"'))
        if not is_shell and (found := re.search(r"(?:^|\s)(2?>>?|<|\||&&|2>&1)(?:\s|$)", bare)):
            advice = (
                f"no shell reads this, so the program gets {found[1]} as an argument; see the command `shell`"
            )
            yield self.at("arguments", advice)
        if not environment.startswith('"') and (found := re.search(r"=[^;]*\s(\w+)=", environment)):
            advice = f"without double quotes around it all, {found[1]} becomes part of the value before it"
            yield self.at("environment", advice)
        for command in ("arguments", "environment", "output", "error", "log", "transfer_output_files"):
            if re.search("[\u2018\u2019\u201c\u201d]", self._raw(command)):
                yield self.at(command, "these are a word processor's quotes; type plain ones")
            if re.search(r"\s#\s", self._raw(command)) and not self._raw(command).endswith('"'):
                yield self.at(
                    command, "what follows # is part of the value: a comment needs a line of its own"
                )

    def _attributes(self) -> Iterator[str]:
        ad = self._last
        commands = {command.attribute.lower(): command.attribute for command in BY_NAME.values()}
        known = RUN_ATTRIBUTES | commands | {name.lower(): name for name in (*ad, "ProcId", "Owner")}
        for key in self._description.values:
            name = key.removeprefix(ATTRIBUTE_PREFIX)
            if name == key or name in commands or is_of_a_run(name):
                continue
            if near := closest(name, commands, 0.9):
                yield self.at(key, f"did you mean {commands[near]}?")
            word = self._description.values[key]
            is_name = isinstance(ad.get(name), Expr) and re.fullmatch(r"[A-Za-z][\w-]*", word)
            if is_name and word.lower() not in (*known, "undefined", "error"):
                yield self.at(key, f'this names an attribute, which the job lacks; for text, write "{word}"')
        for command in _POLICIES:
            for word in _names_in(self._raw(command)):
                if (
                    word.lower() not in known
                    and word.lower() not in NEVER_SET
                    and not is_of_a_run(word)
                    and (near := closest(word, known, 0.85))
                ):
                    yield self.at(command, f"no job has the attribute {word}. Did you mean {known[near]}?")


def _names_in(expression: str) -> list[str]:
    return re.findall(r"\b[A-Za-z_]\w*\b(?!\s*\()", re.sub(r'"[^"]*"|\$\([^)]*\)', "", expression))


def written_by(job: Ad) -> Iterator[Written]:
    if "OutputDestination" in job or "SUBMIT_Iwd" in job or job.integer("JobUniverse") == Universe.PARALLEL:
        return
    folder = job.text("Iwd")
    for attribute, command in (("Out", "output"), ("Err", "error")):
        name = job.text(attribute)
        if (
            name
            and is_local(name)
            and not name.startswith("/dev/")
            and job.get(f"Transfer{attribute}") is not False
        ):
            yield Written(os.path.normpath(absolute(folder, name)), command)
    if "TransferOutputRemaps" in job or "OutputDirectory" in job:
        return
    for name in filter(is_local, file_names(job.text("TransferOutput"))):
        # Folders are merged, and a name with no ending may well be one.
        if "." in os.path.basename(name):
            kept = name if job.boolean("PreserveRelativePaths") else os.path.basename(name)
            yield Written(os.path.normpath(absolute(folder, kept)), "transfer_output_files")
