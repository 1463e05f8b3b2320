"""condor_chirp: a running job's ad, its event log and the files of its access point, from inside the job."""

import errno
import os
import sys
import time
from collections.abc import Callable, Iterable
from typing import BinaryIO

from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError, parse
from kuntur.model.errors import KunturError
from kuntur.transfer.chirp import FILE_STATUS, FILE_SYSTEM_STATUS
from kuntur.transfer.chirp_client import PIECE_BYTES, ChirpClient

PLACE = (Option("offset", "OFFSET"), Option("stride", "LENGTH SKIP"))
OPTIONS = {
    "put": (Option("mode", "LETTERS"), Option("perm", "OCTAL")),
    "read": PLACE,
    "write": PLACE,
    "rmdir": (Option("r"),),
    "getdir": (Option("l"),),
    "link": (Option("s"),),
}

Run = Callable[[ChirpClient, Arguments, list[str]], object]


def _number(word: str, base: int = 10) -> int:
    try:
        return int(word, base)
    except ValueError:
        raise UsageError(f"{word!r} is not {'an octal' if base == 8 else 'a whole'} number") from None


def _local(name: str, writing: bool) -> BinaryIO:
    return open(int(writing) if name == "-" else name, "wb" if writing else "rb", closefd=name != "-")


def _copy(pieces: Iterable[bytes], name: str = "-") -> None:
    with _local(name, writing=True) as file:
        file.writelines(pieces)


def _place(options: Arguments, done: int = 0) -> tuple[str, list[int]]:
    """The prefix of a read or a write, and its last words, once `done` bytes have been moved."""
    offset = options.integer("offset") or 0
    if stride := [_number(word) for word in options.values("stride")[-2:]]:
        return "s", [offset + done // max(1, stride[0]) * stride[1], *stride]
    return "p", [offset + done]


def _piece_bytes(options: Arguments) -> int:
    """A whole number of strides."""
    stride = max(1, _number(options.values("stride")[-2])) if "stride" in options else 1
    return max(1, PIECE_BYTES // stride) * stride


def _read(chirp: ChirpClient, options: Arguments, words: list[str]) -> None:
    descriptor, length, step = chirp.open(words[0], "r"), _number(words[1]), _piece_bytes(options)
    for done in range(0, length, step):
        prefix, place = _place(options, done)
        pieces = list(chirp.content(f"{prefix}read", descriptor, min(step, length - done), *place))
        if not pieces:
            break
        _copy(pieces)


def _send(chirp: ChirpClient, options: Arguments, file: BinaryIO, descriptor: int, most: int) -> None:
    done = 0
    while data := file.read(min(_piece_bytes(options), most - done)):
        prefix, place = _place(options, done)
        done += chirp.call(f"{prefix}write", descriptor, len(data), *place, data=data)
    chirp.call("fsync", descriptor)


def _write(chirp: ChirpClient, options: Arguments, words: list[str]) -> None:
    with _local(words[1], writing=False) as file:
        most = max(0, _number(words[2])) if len(words) > 2 else sys.maxsize
        _send(chirp, options, file, chirp.open(words[0], "w"), most)


def _put(chirp: ChirpClient, options: Arguments, words: list[str]) -> None:
    letters, mode = options.value("mode") or "ct", _number(options.value("perm") or "666", 8)
    if set(letters) - set("watcx"):
        raise UsageError("-mode takes the letters w, a, t, c and x")
    with _local(words[0], writing=False) as file:
        _send(chirp, options, file, chirp.open(words[1], f"w{letters}", mode), sys.maxsize)


def _show(names: Iterable[str], numbers: Iterable[int], indent: str = "") -> None:
    for name, number in zip(names, numbers, strict=True):
        print(f"{indent}{name}: {time.ctime(number) if name.endswith('time') else number}")


def _getdir(chirp: ChirpClient, options: Arguments, words: list[str]) -> None:
    if "l" not in options:
        _copy(chirp.content("getdir", *words))
        return
    lines = os.fsdecode(b"".join(chirp.content("getlongdir", *words))).split("\n")
    for name, numbers in zip(lines[::2], lines[1::2], strict=False):
        print(name)
        _show(FILE_STATUS, map(int, numbers.split()), "\t")


def _access(chirp: ChirpClient, _: Arguments, words: list[str]) -> None:
    bits = {"r": os.R_OK, "w": os.W_OK, "x": os.X_OK, "f": os.F_OK}
    if set(words[1]) - set(bits):
        raise UsageError("access takes the letters r, w, x and f")
    chirp.call("access", words[0], sum(bits[letter] for letter in set(words[1])))


def _plain(name: str) -> Run:
    return lambda chirp, _, words: chirp.call(name, *words)


def _printing(name: str) -> Run:
    return lambda chirp, _, words: _copy([*chirp.content(name, *words), b"\n"])


def _status(name: str, fields: Iterable[str]) -> Run:
    def run(chirp: ChirpClient, _: Arguments, words: list[str]) -> None:
        chirp.call(name, *words)
        _show(fields, chirp.numbers())

    return run


COMMANDS: dict[str, tuple[str, Run]] = {
    "fetch": ("REMOTE LOCAL", lambda chirp, _, words: _copy(chirp.content("getfile", words[0]), words[1])),
    "put": ("LOCAL REMOTE", _put),
    "remove": ("REMOTE", _plain("unlink")),
    "get_job_attr": ("NAME", _printing("get_job_attr")),
    "get_job_attr_delayed": ("NAME", _printing("get_job_attr_delayed")),
    "set_job_attr": ("NAME VALUE", _plain("set_job_attr")),
    "set_job_attr_delayed": ("NAME VALUE", _plain("set_job_attr_delayed")),
    "ulog": ("TEXT", _plain("ulog")),
    "read": ("REMOTE LENGTH", _read),
    "write": ("REMOTE LOCAL [LENGTH]", _write),
    "rmdir": ("REMOTE", lambda chirp, given, words: chirp.call("rmall" if "r" in given else "rmdir", *words)),
    "getdir": ("REMOTE", _getdir),
    "whoami": ("", _printing("whoami")),
    "whoareyou": ("HOST", _printing("whoareyou")),
    "link": (
        "OLD NEW",
        lambda chirp, given, words: chirp.call("symlink" if "s" in given else "link", *words),
    ),
    "readlink": ("REMOTE", _printing("readlink")),
    "stat": ("REMOTE", _status("stat", FILE_STATUS)),
    "lstat": ("REMOTE", _status("lstat", FILE_STATUS)),
    "statfs": ("REMOTE", _status("statfs", FILE_SYSTEM_STATUS)),
    "access": ("REMOTE LETTERS", _access),
    "chmod": ("REMOTE OCTAL", lambda chirp, _, words: chirp.call("chmod", words[0], _number(words[1], 8))),
    "chown": ("REMOTE UID GID", _plain("chown")),
    "lchown": ("REMOTE UID GID", _plain("lchown")),
    "truncate": ("REMOTE LENGTH", _plain("truncate")),
    "utime": ("REMOTE ACCESSED MODIFIED", _plain("utime")),
}


def _usage(name: str) -> str:
    options = (f"[{f'-{option.name} {option.values}'.strip()}]" for option in OPTIONS.get(name, ()))
    return " ".join([name, *options, COMMANDS[name][0]]).strip()


def main() -> int:
    # Only the first word may be an option of ours: a value or a message can start with a dash too.
    words, sys.argv[2:] = sys.argv[2:], []
    usage = "COMMAND, one of:\n    " + "\n    ".join(map(_usage, COMMANDS))
    return command("condor_chirp", usage, ())(lambda given: _run("".join(given.positionals), words))()


def _run(name: str, words: list[str]) -> int:
    if name not in COMMANDS:
        raise UsageError(f"{f'unknown command {name}' if name else 'give a command'}; -help lists them")
    options = parse(OPTIONS[name], words) if name in OPTIONS else Arguments(())
    words = options.positionals if name in OPTIONS else words
    wanted, run = COMMANDS[name]
    if not len(wanted.partition("[")[0].split()) <= len(words) <= len(wanted.split()):
        raise UsageError(f"usage: condor_chirp {_usage(name)}")
    try:
        run(ChirpClient(), options, words)
    except OSError as error:
        if error.filename or isinstance(error, BrokenPipeError):
            raise
        hint = " (does the job have want_io_proxy = true?)" if error.errno == errno.EACCES else ""
        raise KunturError(f"{' '.join([name, *words])[:200]}: {error.strerror}{hint}") from None
    return 0
