"""What a job's ad says about its files."""

import os
import re
from functools import cached_property
from typing import NamedTuple

from kuntur.classad import Ad
from kuntur.model.ids import JobId, parse_selector
from kuntur.model.states import Universe

STDOUT, STDERR = "_condor_stdout", "_condor_stderr"
JOB_AD, MACHINE_AD, CHIRP_CONFIG = ".job.ad", ".machine.ad", ".chirp.config"
MANIFEST = "_condor_checkpoint_manifest"
CREDENTIALS = ".condor_creds"
WRAPPER_ERROR = ".job_wrapper_failure"
LAUNCHERS_FOLDER = ".launch"
RESERVED = frozenset(
    {STDOUT, STDERR, JOB_AD, MACHINE_AD, CHIRP_CONFIG, MANIFEST, CREDENTIALS, LAUNCHERS_FOLDER, WRAPPER_ERROR}
)


class Listed(NamedTuple):
    """An item of a transfer list."""

    source: str
    name: str
    """What it is called at the other end. Empty for a folder whose contents alone travel."""


def scheme_of(name: str) -> str:
    """Empty unless the name is a URL."""
    found = "://" in name and re.match(r"([A-Za-z][A-Za-z0-9+.-]*)://", name)
    return found[1].lower() if found else ""


def protocol_of(name: str) -> str:
    """A URL's scheme, less the name of the token that it may start with."""
    return scheme_of(name).rpartition("+")[2]


def base_name(source: str) -> str:
    if scheme_of(source):
        source = source.partition("?")[0].rstrip("/")
    return os.path.basename(source)


def url_under(folder: str, name: str) -> str:
    """The URL of a file whose name a job chose, and which may hold anything."""
    if protocol_of(folder) in ("file", "http", "https"):
        name = re.sub(r"[^\w/.~,=+@-]", lambda found: "%" + os.fsencode(found[0]).hex("%").upper(), name)
    return os.path.join(folder, name)


class Plan:
    """Reads each part of the ad when it is first wanted, since most jobs need few."""

    def __init__(self, ad: Ad) -> None:
        self.ad = ad
        self.iwd = ad.text("Iwd")

    @property
    def owner(self) -> str:
        return self.ad.text("Owner")

    @property
    def spooled(self) -> bool:
        return self.ad.lookup("stageinfinish") is not None

    @property
    def spooled_as(self) -> JobId:
        """The job in whose spool the output belongs: a routed copy's is its original's."""
        cluster, proc = parse_selector(self.ad.text("RoutedFromJobId")) or (0, None)
        return (
            JobId(self.ad.integer("ClusterId"), self.ad.integer("ProcId"))
            if proc is None
            else JobId(cluster, proc)
        )

    @property
    def runs_on_access_point(self) -> bool:
        return self.ad.integer("JobUniverse") in (Universe.LOCAL, Universe.SCHEDULER)

    @property
    def when(self) -> str:
        return self.ad.text("WhenToTransferOutput", "ON_EXIT").upper()

    @property
    def erases_streams(self) -> bool:
        """Whether stdout and stderr start afresh when the job is run again."""
        checkpoints = self.ad.lookup("successcheckpointexitcode") is not None
        checkpoints |= self.ad.lookup("jobuniverse") == Universe.STANDARD
        return self.ad.boolean("EraseOutputAndErrorOnRestart", not checkpoints)

    def is_needed(self, file_system_domain: str) -> bool:
        """Whether files cross to a machine in this domain."""
        if self.runs_on_access_point:
            return False
        should = self.ad.text("ShouldTransferFiles").upper()
        if should == "YES" or self.spooled:
            return True
        if should == "NO":
            return False
        # A shared file system is no help with URLs.
        return self.ad.text("FileSystemDomain").lower() != file_system_domain.lower() or any(
            isinstance(value := self.ad.lookup(key), str) and "://" in value for key in _MAY_HOLD_URLS
        )

    @cached_property
    def executable(self) -> str | None:
        """This, stdin, stdout and stderr are None unless they travel."""
        return self._travelling("Cmd", "TransferExecutable")

    @cached_property
    def stdin(self) -> str | None:
        return self._travelling("In", "TransferIn")

    @cached_property
    def stdout(self) -> str | None:
        return self._travelling("Out", "TransferOut")

    @cached_property
    def stderr(self) -> str | None:
        return self._travelling("Err", "TransferErr")

    @cached_property
    def standard_files(self) -> dict[str, str]:
        """Where stdout and stderr go, by their names in the sandbox. They may be one file."""
        files = {STDOUT: self.stdout, STDERR: self.stderr}
        if self.stdout == self.stderr and self.stderr != self.ad.text("OutputDestination"):
            del files[STDERR]
        return {name: path for name, path in files.items() if path}

    @cached_property
    def streamed(self) -> list[str]:
        if self.spooled:
            return []
        wanted = {STDOUT: self.ad.boolean("StreamOut"), STDERR: self.ad.boolean("StreamErr")}
        return [name for name, path in self.standard_files.items() if wanted[name] and not scheme_of(path)]

    @cached_property
    def plugins(self) -> dict[str, str]:
        """The job's own, by scheme."""
        pairs = (pair.partition("=") for pair in self.ad.text("TransferPlugins").split(";"))
        return {
            scheme.strip().lower(): path.strip()
            for schemes, _, path in pairs
            for scheme in schemes.split(",")
            if path.strip()
        }

    @property
    def proxy(self) -> str:
        return "" if self.ad.lookup("x509userproxy") is None else self.ad.text("x509userproxy")

    @property
    def tokens(self) -> list[str]:
        """The names of those that it needs from its owner's wallet."""
        if self.ad.lookup("oauthservicesneeded") is None:
            return []
        return self.ad.text("OAuthServicesNeeded").replace("*", "_").replace(",", " ").split()

    @cached_property
    def inputs(self) -> list[Listed]:
        """Files, folders and URLs. Where two have one name, the later wins."""
        lists = ("CommonInputFiles", "TransferInput", "PublicInputFiles", "JarFiles")
        listed = [item for attribute in lists for item in self._list(attribute)]
        if image := self.ad.text("ContainerImageFullPath"):
            # A folder travels whole even if it ends in a slash, and a URL is left to the cache of images.
            listed = [item for item in listed if item.source != image]
            listed += [] if scheme_of(image) else [Listed(image.rstrip("/"), self.ad.text("ContainerImage"))]
        single = [*dict.fromkeys(self.plugins.values()), self.proxy, self.stdin, self.executable]
        return listed + [Listed(source, base_name(source)) for source in single if source]

    @cached_property
    def url_inputs(self) -> list[Listed]:
        return [item for item in self.inputs if scheme_of(item.source)]

    @property
    def programs(self) -> set[str]:
        """The names of the inputs that must be runnable."""
        return {base_name(path) for path in (*self.plugins.values(), self.executable) if path}

    @property
    def outputs(self) -> list[Listed] | None:
        """None stands for the new and changed files at the top of the sandbox."""
        return self._list("TransferOutput") if "TransferOutput" in self.ad else None

    @property
    def checkpoint_files(self) -> list[Listed] | None:
        return self._list("TransferCheckpoint") if "TransferCheckpoint" in self.ad else self.outputs

    @property
    def checkpoint_url(self) -> str:
        """The folder of this job's checkpoints at its checkpoint_destination, if it has one."""
        destination = self.ad.text("CheckpointDestination")
        job = re.sub(r"[^\w.@-]", "_", self.ad.text("GlobalJobId"))
        return f"{destination.rstrip('/')}/{job}" if destination and job.strip(".") else ""

    @property
    def sends_to_urls(self) -> bool:
        places = (self.ad.text("OutputDestination"), *self.standard_files.values(), *self.remaps.values())
        return any(map(scheme_of, places))

    def standard_paths(self, have_travelled: bool) -> list[str]:
        """The program, stdin, stdout and stderr, from the folder in which the job runs."""
        paths = [self.ad.text(name) or os.devnull for name in ("Cmd", "In", "Out", "Err")]
        if not have_travelled:
            return paths
        arrived = [
            self.executable and base_name(self.executable),
            self.stdin and base_name(self.stdin),
            self.stdout and STDOUT,
            self.stderr and (STDERR if STDERR in self.standard_files else STDOUT),
        ]
        return [name or path for name, path in zip(arrived, paths, strict=True)]

    def destination(self, name: str) -> str:
        """The absolute path or the URL at which an output belongs."""
        folder = self.ad.text("OutputDestination")
        if place := self.standard_files.get(name):
            place = os.path.join(place, name) if place == folder else place
            folder = ""
        else:
            place = self._remapped(name)
            folder = folder or self.ad.text("OutputDirectory")
        if scheme_of(place):
            return place
        return url_under(folder, place) if scheme_of(folder) else os.path.join(self.iwd, folder, place)

    def _remapped(self, name: str) -> str:
        """A remap of a folder takes along what is in it."""
        head = name if self.remaps else ""
        while head:
            if place := self.remaps.get(head):
                start = len(head) - len(os.path.basename(head)) if place.endswith("/") else len(head) + 1
                return url_under(place, name[start:]) if name[start:] else place
            head = os.path.dirname(head)
        return name

    @cached_property
    def remaps(self) -> dict[str, str]:
        pairs = (re.split(r"(?<!\\)=", pair, maxsplit=1) for pair in self._remap_texts())
        return {_unescaped(pair[0]): _unescaped(pair[1]) for pair in pairs if len(pair) == 2}

    def _remap_texts(self) -> list[str]:
        text = self.ad.text("TransferOutputRemaps")
        return re.split(r"(?<!\\);", text) if text else []

    def _travelling(self, attribute: str, switch: str) -> str | None:
        path = self.ad.text(attribute)
        return path if path and path != os.devnull and self.ad.boolean(switch, True) else None

    def _list(self, attribute: str) -> list[Listed]:
        if attribute not in self.ad:
            return []
        preserve = self.ad.boolean("PreserveRelativePaths")
        sources = filter(None, map(str.strip, self.ad.text(attribute).split(",")))
        return [Listed(source, _arrives_as(source, preserve)) for source in sources]


_MAY_HOLD_URLS = (
    "transferinput", "transferoutputremaps", "outputdestination", "checkpointdestination",
    "cmd", "in", "out", "err",
)  # fmt: skip


def _arrives_as(source: str, preserve: bool) -> str:
    if preserve and not scheme_of(source):
        path = os.path.normpath(source)
        if path.partition("/")[0] not in ("", ".", ".."):
            return path
    name = base_name(source)
    return "" if name in (".", "..") else name


def _unescaped(text: str) -> str:
    return re.sub(r"\\([=;])", r"\1", text.strip())
