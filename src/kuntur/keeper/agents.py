"""Starting a user's file agent, in a shared pool.

The role connects to the keeper's second socket and sends a line: a uid, a space and the user's folder. It is
answered with a line, which is empty or says why not, and the connection is then the agent's standard input.
"""

import errno
import os
import pwd
import signal
import socket
import sys
from contextlib import suppress
from typing import NoReturn

from kuntur.keeper import privilege
from kuntur.model.service import service_uid

_REQUEST_BYTES_MAX = 8192
_INHERITED = (
    "PATH", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY",
)  # fmt: skip
"""The rest of root's environment is none of a user's business."""


def start(connection: socket.socket) -> int:
    """The agent's pid. Only the child waits for the role, or for the machine's list of accounts."""
    return os.fork() or _become(connection.fileno())


def _become(connection: int) -> NoReturn:
    try:
        os.dup2(connection, 0)
        nothing = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nothing, 1)
        os.dup2(nothing, 2)
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        os.setsid()
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        number, _, folder = os.read(0, _REQUEST_BYTES_MAX).removesuffix(b"\n").partition(b" ")
        uid = privilege.check(int(number))
        _give_folder(folder, uid)
        privilege.become(uid)
        os.umask(0o022)
        command = [sys.executable, "-P", "-s", "-m", "kuntur.transfer.agents.process"]
        os.execve(sys.executable, command, _environment(uid))
    except (OSError, ValueError) as error:
        os.write(0, os.fsencode(f"{getattr(error, 'strerror', None) or error}\n"))
    finally:
        os._exit(1)


def _give_folder(path: bytes, uid: int) -> None:
    """A folder of the user's alone, inside one of the role's. Nothing that exists is ever given away."""
    flags = os.O_RDONLY | os.O_DIRECTORY
    parent, name = os.open(os.path.dirname(path), flags), os.path.basename(path)
    if os.fstat(parent).st_uid != service_uid():
        raise OSError(errno.EPERM, f"{os.fsdecode(os.path.dirname(path))} is not the service account's")
    with suppress(FileExistsError):
        os.mkdir(name, 0o700, dir_fd=parent)
    folder = os.open(name, flags | os.O_NOFOLLOW, dir_fd=parent)
    owner = os.fstat(folder).st_uid
    if owner == 0 and not os.listdir(folder):
        os.fchown(folder, uid, -1)
        os.fsync(parent)
    elif owner != uid:
        raise OSError(errno.EPERM, f"{os.fsdecode(path)} belongs to uid {owner}, not {uid}")
    os.fchmod(folder, 0o700)


def _environment(uid: int) -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if name.upper() in _INHERITED}
    with suppress(KeyError):
        account = pwd.getpwuid(uid)
        variables |= {"HOME": account.pw_dir, "USER": account.pw_name, "LOGNAME": account.pw_name}
    return variables
