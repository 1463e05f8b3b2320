"""What runs, where, and with what arguments and environment."""

import os
import re
from collections.abc import Mapping

from kuntur.model.arguments import (
    join_environment,
    join_quoted,
    split_environment,
    split_plain,
    split_plain_environment,
    split_quoted,
)
from kuntur.model.parallel import NODE_MARK
from kuntur.model.states import Universe
from kuntur.submit.draft import Draft
from kuntur.submit.files import absolute

CLOUDS = ("ec2", "gce", "azure")


def universe(job: Draft) -> None:
    name = str(job.value("universe", "DEFAULT_UNIVERSE") or "vanilla")
    number = Universe.VANILLA if name in ("docker", "container") else Universe[name.upper()]
    job.set("JobUniverse", number.value)
    if name == "docker":
        job.set("WantDocker", True)
    elif name == "container" or (
        number in (Universe.VANILLA, Universe.LOCAL)
        and (job.text("container_image") or job.text("docker_image"))
    ):
        job.set("WantContainer", True)
    elif number == Universe.PARALLEL:
        job.description.automatic["node"] = NODE_MARK


def is_contained(job: Draft) -> bool:
    return job.get("WantDocker") is True or job.get("WantContainer") is True


def initial_folder(job: Draft) -> None:
    job.description.directory = job.site.directory
    name = job.text("initialdir")
    folder = absolute(job.site.directory, name) if name else job.site.directory
    if problem := job.files.folder(folder):
        raise job.mistake("initialdir", problem)
    job.set("Iwd", folder)
    job.description.directory = folder


def executable(job: Draft) -> None:
    if job.text("shell"):
        job.set("Cmd", "/bin/sh")
        job.set("TransferExecutable", False)
        return
    name = job.text("executable")
    if not name and not is_contained(job):
        raise job.mistake("executable", "the job has no program: add a line `executable = PROGRAM`")
    if not name or _is_only_a_name(job, name):
        job.set("TransferExecutable", False)
    if job.get("TransferExecutable") is False:
        job.set("Cmd", name)
        return
    path = absolute(job.site.directory, name)
    job.set("Cmd", path)
    if "$$(" not in name:
        _check_program(job, name, path)


def _is_only_a_name(job: Draft, name: str) -> bool:
    """Whether the executable is no file of this machine's."""
    if job.get("JobUniverse") == Universe.GRID:
        return job.text("grid_resource").partition(" ")[0].lower() in CLOUDS
    if (
        job.settings["SUBMIT_CONTAINER_NEVER_XFER_ABSOLUTE_CMD"]
        and name.startswith("/")
        and is_contained(job)
    ):
        return not job.has("TransferExecutable")
    return job.get("JobUniverse") == Universe.VM


def _check_program(job: Draft, name: str, path: str) -> None:
    is_lenient = job.text("skip_filechecks").lower() == "warn"
    if problem := job.files.program(path):
        job.object_to(
            "executable", _where_else(job, name, path) or problem, "warn" if is_lenient else "error"
        )
    elif job.files.has_dos_first_line(path):
        job.object_to(
            "executable",
            f"the script has Windows (CRLF) line ends, so Linux cannot start it; run `dos2unix {name}`",
            "warn" if is_lenient or job.checks.allows_crlf else "error",
        )


def _where_else(job: Draft, name: str, path: str) -> str:
    import shutil

    if os.path.exists(path):
        return ""
    if os.path.isfile(inside := job.path(name)):
        return f"there is no {path}; this one path does not start from initialdir, so write {inside}"
    if found := shutil.which(name, path=job.site.environ.get("PATH", "")):
        return f"there is no {path}; PATH is not searched, so write {found}"
    if " " in name and "#" not in name and not os.path.dirname(name.partition(" ")[2]):
        return f"there is no {path}; the program's arguments go on a line `arguments = ...`"
    return ""


def arguments(job: Draft) -> None:
    if shell := job.text("shell"):
        job.set("Arguments", join_quoted(["-c", shell]))
    elif text := job.text("arguments"):
        set_arguments(job, "arguments", text, "Args", "Arguments")
    elif not job.has("Args"):
        job.default("Arguments", "")


def set_arguments(job: Draft, command: str, text: str, plain_attribute: str, quoted_attribute: str) -> None:
    try:
        if text[0] == '"':
            job.set(quoted_attribute, join_quoted(split_quoted(_inside_double_quotes(text))))
            return
        if '"' in text:
            if text.count('"') != text.count('\\"'):
                raise ValueError(
                    "to keep words together, put double quotes around the whole list and single quotes "
                    'around the words: "-m \'two words\'"; for a literal double quote, write \\"'
                )
            text = text.replace('\\"', '"')
        job.set(plain_attribute, " ".join(split_plain(text)))
    except ValueError as error:
        raise job.mistake(command, str(error)) from None


def _inside_double_quotes(text: str) -> str:
    inside = text[1:-1]
    if len(text) < 2 or text[-1] != '"' or '"' in inside.replace('""', ""):
        raise ValueError(
            "a value that starts with a double quote must be one quoted string: inside it, write a double "
            "quote twice, and group words with single quotes"
        )
    return inside.replace('""', '"')


def environment(job: Draft) -> None:
    text = job.text("environment")
    try:
        is_quoted = text.startswith('"')
        given = split_environment(_inside_double_quotes(text)) if is_quoted else split_plain_environment(text)
    except ValueError as error:
        raise job.mistake("environment", str(error)) from None
    wanted = job.text("getenv")
    if wanted.lower() in _EVERYTHING and not job.settings["SUBMIT_ALLOW_GETENV"]:
        raise job.mistake("getenv", "this site does not allow it; list the variables that the job needs")
    variables = copied_variables(wanted, job.site.environ) | given
    if variables or not job.has("Environment"):
        job.set("Environment", join_environment(variables))


_EVERYTHING = ("true", "yes", "1")


def copied_variables(wanted: str, environ: Mapping[str, str]) -> dict[str, str]:
    """Those that a value of getenv asks for."""
    if wanted.lower() in ("", "false", "no", "0"):
        return {}
    names = [name for name, value in environ.items() if name and "\n" not in value]
    if wanted.lower() not in _EVERYTHING:
        patterns = re.findall(r"[^\s,;]+", wanted.lower())
        refused = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
        chosen = [pattern for pattern in patterns if not pattern.startswith("!")] or ["*"]
        names = [name for name in names if _matches(name, chosen) and not _matches(name, refused)]
    return {name: environ[name] for name in names}


def _matches(name: str, patterns: list[str]) -> bool:
    import fnmatch

    lowered = name.lower()
    return any(fnmatch.fnmatchcase(lowered, each) if "*" in each else lowered == each for each in patterns)
