"""What a role and its keeper say to each other, in frames that each hold a list of messages.

A keeper may be older than its role, so fields are only ever appended, with a default.
Paths, arguments and the environment are bytes (`os.fsencode`), as the kernel takes them.
"""

import enum
import signal
import time

import msgspec

VERSION = 1
FRAME_BYTES_MAX = 1 << 28


def boot_time() -> float:
    """The clock of leases: it never jumps back, and it runs while the machine sleeps."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


class Record(msgspec.Struct, array_like=True, gc=False):
    pass


class Message(Record, tag=True):
    pass


class Limits(Record):
    """A job that is found over its memory is killed: by its cgroup, or else when it is measured."""

    memory_mb: int  # 0 for no limit
    cpus: int  # its weight, when the machine is busy
    cgroup: str  # how the name of its cgroup starts; "" for none
    may_swap: bool = False


class Spawn(Message):
    """Start a process in a session of its own. Answered by Started and later Exited, or by SpawnFailed.

    A key that is still running starts nothing, and gets its Started again. One that has ended starts afresh.
    """

    key: str
    executable: bytes  # never looked up on PATH; this and the three streams may be relative to cwd
    argv: list[bytes]  # with argv[0]
    env: list[bytes]  # NAME=value
    cwd: bytes
    stdin: bytes = b"/dev/null"
    stdout: bytes = b"/dev/null"
    stderr: bytes = b"/dev/null"  # the same path as stdout shares its open file
    append_stdout: bool = False
    append_stderr: bool = False
    umask: int = 0o022
    nice: int = 0  # added to the keeper's own; anything but 0 takes a slower way of starting
    core_bytes: int | None = None  # None: the keeper's own limit; negative: as large as is allowed
    note: bytes = b""  # whatever the role needs to recover this job
    lease: str = ""  # "" never expires
    lease_seconds: float = 0.0  # from the last Renew of that name, or from now if there has been none
    stack_bytes: int | None = None  # as core_bytes, but anything but None takes the slower way of starting
    uid: int | None = None  # whom it runs as, which a shared pool must say and no other may
    exclusive: bool = False  # nothing else runs as that uid, so whatever does is this job's
    limits: Limits | None = None  # under cgroup v2, anything but None takes the slower way of starting
    beside: str = ""  # the key of a job whose cgroup it joins, if that has one, and with which it then ends
    forks: bool = False  # signals go to the copy of itself that the first process leaves its work to


class SetNote(Message):
    key: str
    note: bytes


class SetLease(Message):
    key: str
    lease: str
    lease_seconds: float


class Renew(Message):
    lease: str
    at: float  # by boot_time(); an earlier time than the last is ignored


class Signal(Message):
    """Signal the job's first process."""

    key: str
    signal: int


class Stop(Message):
    """Signal the job's first process, then kill its whole family once the grace is over.

    With no grace it is killed at once. A second Stop can only bring the end nearer.
    A suspended job is continued, so that it can act on the signal.
    """

    key: str
    signal: int = signal.SIGTERM.value
    grace_seconds: float = 0.0


class Suspend(Message):
    """Stop the whole family until Continue."""

    key: str


class Continue(Message):
    key: str


class Measure(Message):
    """Answered by one Measured. Peaks are sampled by these requests, so ask now and then."""

    keys: list[str]


class Forget(Message):
    """Drop an entry. If it is still running it is killed, and no Exited follows."""

    key: str


class Usage(Record):
    """Of a job's whole family, living and dead, since its last Spawn."""

    user_seconds: float = 0.0
    system_seconds: float = 0.0
    resident_kib: int = 0
    peak_resident_kib: int = 0  # 0 for a job that was never measured and stayed smaller than the keeper
    peak_image_kib: int = 0
    processes: int = 0


class Started(Message):
    key: str
    pid: int
    at: float  # seconds since 1970


class Step(enum.Enum):
    CWD = "cwd"
    USER = "user"
    STDIN = "stdin"
    STDOUT = "stdout"
    STDERR = "stderr"
    EXEC = "exec"
    FORK = "fork"  # the machine's fault, not the job's: it is out of processes or memory


class SpawnFailed(Message):
    key: str
    step: Step
    errno: int
    path: bytes


class Cause(enum.Enum):
    OWN = "own"  # the keeper had no hand in it
    STOPPED = "stopped"  # it ended within the grace of a Stop
    KILLED = "killed"  # the grace of a Stop ran out
    LEASE_EXPIRED = "lease expired"
    OVER_MEMORY = "over memory"
    SHORT_OF_MEMORY = "short of memory"  # the kernel killed it for memory, though it was within its limit


class Exited(Message):
    """The job and all that it started are gone. No Started came first if it was stopped while starting."""

    key: str
    code: int | None  # None if a signal ended it
    signal: int | None
    core_dumped: bool
    cause: Cause
    usage: Usage
    at: float  # seconds since 1970
    memory_limit_mb: int = 0


class Measured(Message):
    usage: dict[str, Usage]  # of those asked for that are running


class Entry(Record):
    """With neither `started` nor `ended` it is still starting, and one of them will follow as an event."""

    key: str
    note: bytes
    started: Started | None
    ended: Exited | SpawnFailed | None
    suspended: bool
    stopping: bool


class Listing(Message):
    """The first event of every connection, and the whole truth.

    A job that is not listed is not running: a keeper that dies takes its jobs with it.
    """

    entries: list[Entry]
    pid: int
    version: int = VERSION


Request = Spawn | SetNote | SetLease | Renew | Signal | Stop | Suspend | Continue | Measure | Forget
Event = Listing | Started | SpawnFailed | Exited | Measured

_encode = msgspec.msgpack.Encoder().encode


def frame(messages: list[Request] | list[Event]) -> bytes:
    body = _encode(messages)
    return len(body).to_bytes(4) + body


def take_frames(received: bytearray) -> list[bytearray]:
    """Remove the whole frames from the front of `received`, and return their bodies."""
    bodies = []
    while len(received) >= 4:
        end = 4 + int.from_bytes(received[:4])
        if end > FRAME_BYTES_MAX:
            raise msgspec.DecodeError(f"a frame of {end} bytes is over the limit of {FRAME_BYTES_MAX}")
        if len(received) < end:
            break
        bodies.append(received[4:end])
        del received[:end]
    return bodies
