"""A job's program and files, on their way to a task's folder and back. Everything here blocks.

They travel as tar streams, since the other end has no Kuntur.
"""

import errno
import io
import os
import re
import shlex
import stat
import tarfile
from importlib.resources import files
from typing import IO

from kuntur.grid.adapter import refusal
from kuntur.grid.terms import Trouble, TroubleError
from kuntur.model.arguments import arguments_of, environment_of
from kuntur.model.files import sync_descriptor
from kuntur.model.holds import HoldCode
from kuntur.transfer.faults import Fault, TransferError, reading, writing
from kuntur.transfer.listing import is_plain_name, list_outgoing
from kuntur.transfer.parcel import CHUNK_BYTES, Entry, Source, open_regular
from kuntur.transfer.plan import Listed, Plan, base_name
from kuntur.transfer.staging import Staging

# What only an execution point can do for a job, by the attribute that asks for it.
_BEYOND = {
    "ContainerImage": "containers",
    "DockerImage": "containers",
    "SuccessCheckpointExitCode": "checkpoints",
    "DeferralTime": "deferred starts",
    "OAuthServicesNeeded": "tokens from the wallet",
}
_LISTS = ("TransferInput", "TransferOutput", "TransferOutputRemaps")


def inputs_of(plan: Plan) -> list[Source]:
    listing = list_outgoing(plan)
    if listing.fault:
        raise _input_trouble(listing.fault)
    return listing.sources


class Load:
    def __init__(self, plan: Plan, is_near: bool) -> None:
        self._plan, job = plan, plan.ad
        beyond = [what for name, what in _BEYOND.items() if name in job]
        beyond += ["URLs"] * bool(plan.url_inputs or plan.sends_to_urls)
        beyond += ["streams"] * bool(plan.streamed)
        beyond += ["transfers that are not ON_EXIT"] * (plan.when not in ("ON_EXIT", "NEVER"))
        beyond += ["calls of Chirp"] * job.boolean("WantIOProxy")
        if beyond:
            raise refusal(f"{beyond[0]} are not supported in a batch system: run the job on an annex")
        should = job.text("ShouldTransferFiles").upper()
        may_stay = is_near and should != "YES" and not any(map(job.text, _LISTS))
        self.travels = plan.spooled or not (should == "NO" or may_stay)
        """If not, the job runs in its initial folder."""

    def send(self, stream: IO[bytes]) -> None:
        sources, launch = inputs_of(self._plan) if self.travels else [], self._launch()
        with tarfile.open(fileobj=stream, mode="w|", bufsize=CHUNK_BYTES) as archive:
            for name in ("work", "work/box"):
                archive.addfile(_member(Entry(name, stat.S_IFDIR | 0o700)))
            for path, entry in sources:
                _add(archive, path, entry._replace(name=f"work/box/{entry.name}"))
            # `run` comes last, and so shows that nothing is missing.
            for name, text in (
                ("work/launch", launch),
                ("run", (files(__package__) / "task.sh").read_bytes()),
            ):
                archive.addfile(_member(Entry(name, stat.S_IFREG | 0o700, len(text))), io.BytesIO(text))

    def packing(self) -> str:
        """The command that, in box/, prints the archive of the output."""
        names = [f"./{item.source}" if item.source[0] != "/" else item.source for item in self._wanted()]
        changed = ["--null", "-T", "../changed"] * (self._plan.outputs is None)
        options = [
            "-chPf",
            "-",
            "--hard-dereference",
            "--ignore-failed-read",
            "--no-unquote",
            "--no-wildcards",
        ]
        return (
            shlex.join(["tar", *options, *changed, *names]) if changed or names else "tar -cf - -T /dev/null"
        )

    def receive(self, stream: IO[bytes], staging: Staging) -> Fault | None:
        """Stage all that can be. Whatever the other end sends, only what was asked for is taken."""
        wanted = {os.path.normpath(item.source): item.name for item in self._wanted()}
        missing, fault = dict.fromkeys(wanted), None
        try:
            with tarfile.open(fileobj=stream, mode="r|", bufsize=CHUNK_BYTES) as archive:
                for member in archive:
                    path = os.path.normpath(member.name)
                    missing.pop(path, None)
                    name = self._name_of(path, wanted)
                    if is_plain_name(name):
                        problem = _stage(archive, member, name, staging)
                        fault = fault or problem
        except tarfile.TarError as error:
            raise TroubleError(Trouble(f"the transfer of the output broke off: {error}")) from None
        absent = (reading(path, OSError(errno.ENOENT, os.strerror(errno.ENOENT))) for path in missing)
        return fault or next(absent, None)

    def _wanted(self) -> list[Listed]:
        return [*(Listed(name, name) for name in self._plan.standard_files), *(self._plan.outputs or ())]

    def _name_of(self, path: str, wanted: dict[str, str]) -> str:
        """What a member of the archive is called here. Empty if it has no business here."""
        head = path
        while head not in wanted and head not in ("/", "."):
            head = os.path.dirname(head) or "."
        if head in wanted:
            return os.path.normpath(os.path.join(wanted[head], os.path.relpath(path, head)))
        return path if self._plan.outputs is None and "/" not in path else ""

    def _launch(self) -> bytes:
        plan, job = self._plan, self._plan.ad
        try:
            arguments, variables = arguments_of(job), environment_of(job)
        except ValueError as error:
            raise refusal(str(error)) from None
        paths = plan.standard_paths(self.travels)
        program, stdin, stdout, stderr = (shlex.quote(os.path.join(".", path)) for path in paths)
        proxy = base_name(plan.proxy) if self.travels else plan.proxy
        folder = "box" if self.travels else shlex.quote(job.text("RemoteIwd") or plan.iwd)
        assignments = (
            f"{name}={value}" for name, value in variables.items() if re.fullmatch(r"(?a)(?!\d)\w+", name)
        )
        lines = [
            'exec 2>&3 3>&-; echo $$ >pid; set -- "$PWD"',
            'export _CONDOR_SCRATCH_DIR="$PWD/box"',
            f"cd {folder} || exit",
            *[f'export X509_USER_PROXY="$(realpath -- {shlex.quote(proxy)})"'] * bool(proxy),
            f"[ -f {program} ] && [ -x {program} ] || {{ echo Cannot execute {program} >&2; exit 1; }}",
            *(f"command export {shlex.quote(each)}" for each in assignments),
            f"exec <{stdin} >{stdout} 2>{'&1' if stderr == stdout else stderr}",
            ': >"$1/started"',
            f"exec {program} {shlex.join(arguments)}\n",
        ]
        return os.fsencode("\n".join(lines))


def _member(entry: Entry) -> tarfile.TarInfo:
    member = tarfile.TarInfo(entry.name)
    member.type = tarfile.DIRTYPE if entry.is_folder else tarfile.REGTYPE
    member.mode, member.size = entry.mode & 0o777 | 0o700 * entry.is_folder, entry.size
    return member


def _add(archive: tarfile.TarFile, path: str, entry: Entry) -> None:
    if entry.is_folder:
        archive.addfile(_member(entry))
        return
    try:
        descriptor, status = open_regular(path)
        with open(descriptor, "rb") as file:
            archive.addfile(_member(entry._replace(size=status.st_size)), file)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _input_trouble(reading(path, error)) from None


def _stage(archive: tarfile.TarFile, member: tarfile.TarInfo, name: str, staging: Staging) -> Fault | None:
    try:
        if member.isdir():
            staging.make_folder(Entry(name, stat.S_IFDIR | member.mode & 0o777))
        elif member.isreg() and (content := archive.extractfile(member)):
            with open(staging.create(Entry(name, stat.S_IFREG | member.mode & 0o777)), "wb") as file:
                while piece := content.read(CHUNK_BYTES):
                    file.write(piece)
                file.flush()
                sync_descriptor(file.fileno())
    except TransferError as error:
        return error.fault
    except OSError as error:
        staging.drop(name)
        return writing(staging.path(name), error)
    return None


def _input_trouble(fault: Fault) -> TroubleError:
    words = f"Transfer input files failure. Details: {fault.detail}"
    return TroubleError(Trouble(words, hold_code=HoldCode.TransferInputError, hold_subcode=fault.errno))
