"""The words and error codes of Chirp, the line protocol in which a running job reaches its access point."""

import errno
import os
import re

SOCKET_VARIABLE = "_KUNTUR_CHIRP"
"""In a job's environment: its cookie, a space, and the path of the execution point's Chirp socket."""
LINE_BYTES_MAX = 1 << 20
NOT_AUTHENTICATED, UNKNOWN = -1, -127

# The numbers that answer stat and statfs.
FILE_STATUS = (
    "device", "inode", "mode", "nlink", "uid", "gid", "rdevice", "size", "blksize", "blocks",
    "atime", "mtime", "ctime",
)  # fmt: skip
FILE_SYSTEM_STATUS = ("f_type", "f_bsize", "f_blocks", "f_bfree", "f_bavail", "f_files", "f_ffree")

ERRNOS = {
    -2: errno.EACCES, -3: errno.ENOENT, -4: errno.EEXIST, -5: errno.EFBIG, -6: errno.ENOSPC, -7: errno.ENOMEM,
    -8: errno.EINVAL, -9: errno.EMFILE, -10: errno.EBUSY, -11: errno.EAGAIN, -12: errno.EBADF,
    -13: errno.EISDIR, -14: errno.ENOTDIR, -15: errno.ENOTEMPTY, -16: errno.EXDEV,
}  # fmt: skip
_CODES = {number: code for code, number in ERRNOS.items()} | {errno.EPERM: -2, errno.EDQUOT: -6}


def code_of(number: int | None) -> int:
    return _CODES.get(number or 0, UNKNOWN)


def line_of(words: list[str]) -> bytes:
    return os.fsencode(" ".join(re.sub(r"([\\ \t\r\n])", r"\\\1", word) for word in words) + "\n")


def is_whole_line(line: bytes) -> bool:
    """Whether the newline at its end is not an escaped one."""
    return (len(line) - len(line[:-1].rstrip(b"\\"))) % 2 == 1


def words_of(line: bytes) -> list[str]:
    words = re.findall(r"(?s)(?:\\.|[^\\ \t\r\n])+", os.fsdecode(line))
    return [re.sub(r"(?s)\\(.)", r"\1", word) for word in words]
