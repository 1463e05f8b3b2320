"""Running HTCondor-style transfer plugins. The built-in schemes are one too, which keeps their libraries out
of the roles' memory and lets a transfer be cancelled."""

import asyncio
import importlib.util
import os
import subprocess
import sys
from typing import Literal, NamedTuple

from kuntur.classad import Ad
from kuntur.classad.formats import read_ads
from kuntur.model.arguments import environment_of
from kuntur.transfer.agents.base import Kept, Lane
from kuntur.transfer.chores import programs
from kuntur.transfer.faults import Fault, TransferError, fault_of
from kuntur.transfer.folders import remove_tree

QUERY_S = 10
JOB_VARIABLES = ("AWS_", "BEARER_TOKEN", "SSL_CERT_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
"""The starts of those of a job's environment variables that its transfers see."""

Mode = Literal["download", "upload", "delete"]


class Plugin(NamedTuple):
    command: tuple[str, ...]
    takes_lists: bool = True
    """If not, it is run for each file, with the source and the destination as its arguments."""


class Errand(NamedTuple):
    url: str
    path: str = ""


class Surroundings(NamedTuple):
    lane: Lane
    folder: str
    environment: dict[str, str | None]
    """What differs from the file agent's own."""
    lifetime_s: float


BUILT_IN = Plugin((sys.executable, "-P", "-m", "kuntur.transfer.url_plugin"))


def built_in_plugins() -> dict[str, Plugin]:
    schemes = ["file", "ftp", "http", "https"]
    if importlib.util.find_spec("s3fs"):
        schemes += ["s3", "gs"]
    if importlib.util.find_spec("pelicanfs"):
        schemes += ["osdf", "pelican"]
    return dict.fromkeys(schemes, BUILT_IN)


def describe(path: str) -> Ad:
    """Ask a plugin what it can do. Blocks, and raises ValueError if it will not say."""
    try:
        answer = subprocess.run(
            [path, "-classad"], stdin=subprocess.DEVNULL, capture_output=True, timeout=QUERY_S, check=True
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise ValueError(str(error)) from None
    ad = next(read_ads(os.fsdecode(answer.stdout)), Ad())
    if not ad.text("SupportedMethods"):
        raise ValueError("it names no SupportedMethods")
    return ad


def environment_for(job: Ad) -> dict[str, str | None]:
    try:
        own = environment_of(job)
    except ValueError:  # starting the job will say what is wrong with it
        own = {}
    environment: dict[str, str | None] = {
        name: value for name, value in own.items() if name.upper().startswith(JOB_VARIABLES)
    }
    if region := job.text("AWSRegion"):
        environment["AWS_DEFAULT_REGION"] = region
    return environment


def shown(url: str) -> str:
    """A URL without the password or the signature that it may hold."""
    scheme, separator, rest = url.partition("?")[0].partition("://")
    host, slash, path = rest.partition("/")
    return scheme + separator + host.rpartition("@")[2] + slash + path


async def run_plugin(plugin: Plugin, mode: Mode, errands: list[Errand], around: Surroundings) -> None:
    """Raises TransferError for the first errand that failed, and leaves in the list those still to do."""
    if not plugin.takes_lists:
        while errands:
            errand = errands[0]
            arguments = errand if mode == "download" else reversed(errand)
            status, complaint = await run_program([*plugin.command, *arguments], around)
            if status:
                raise TransferError(_fault(mode, errand.url, Ad(), status, complaint))
            del errands[0]
        return
    papers = f"{around.folder}/.plugin-{os.urandom(6).hex()}"
    try:
        await around.lane.run(programs.write_errands, papers, errands)
        command = [*plugin.command, "-infile", f"{papers}/in", "-outfile", f"{papers}/out"]
        status, complaint = await run_program(command + [f"-{mode}"] * (mode != "download"), around)
        results = await around.lane.run(programs.read_results, f"{papers}/out")
    except OSError as error:
        raise TransferError(fault_of("writing to folder", papers, error)) from None
    finally:
        around.lane.then(remove_tree, papers)
    failed = next((result for result in results if not result.boolean("TransferSuccess")), None)
    if failed is not None:
        url = failed.text("TransferUrl", errands[0].url)
        done = {result.text("TransferUrl") for result in results if result.boolean("TransferSuccess")}
        errands[:] = [errand for errand in errands if errand.url == url or errand.url not in done] or errands
        raise TransferError(_fault(mode, url, failed, status, complaint))
    if status or len(results) < len(errands):
        url = errands[min(len(results), len(errands) - 1)].url
        raise TransferError(_fault(mode, url, Ad(), status, complaint))


async def run_program(command: list[str], around: Surroundings) -> tuple[int, str]:
    """Returns the exit status and the end of what the program printed."""
    lane, program = around.lane, Kept(programs.Program)
    try:
        return await lane.agent.run(
            programs.run, program, command, around.folder, around.environment, around.lifetime_s
        )
    except OSError as error:
        raise TransferError(fault_of("running the plugin", command[0], error)) from None
    except asyncio.CancelledError:
        lane.then(programs.kill, program)
        raise


def _fault(mode: Mode, url: str, result: Ad, status: int, complaint: str) -> Fault:
    silence = f"the plugin exited with status {status}" if status else "the plugin reported no result"
    why = result.text("TransferError") or f"{silence}{': ' if complaint else ''}{complaint}"
    data = result.evaluate("TransferErrorData")
    passing = isinstance(data, list) and any(
        isinstance(each, Ad) and each.integer("Retryable", -1) >= 0 for each in data
    )
    doing = {"download": "downloading", "upload": "uploading to", "delete": "deleting"}[mode]
    detail = f"{doing} {shown(url)}: {why.replace(url, shown(url))[:1000]}"
    return Fault(detail, result.integer("TransferErrno", status), passing=passing)
