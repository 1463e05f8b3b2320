"""What runs as the job's user: first around sshd, and then as the one command that sshd will run.

It is started by its path, and needs only the standard library.
"""

import contextlib
import ctypes
import itertools
import json
import os
import pwd
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from typing import Any, NoReturn

FOLDER = ".condor_ssh_to_job_"
"""With a number, one for each session. An interactive job lasts as long as there is one."""
SFTP_SERVERS = (
    "/usr/lib/openssh/sftp-server",
    "/usr/libexec/openssh/sftp-server",
    "/usr/lib/ssh/sftp-server",
    "/usr/libexec/ssh/sftp-server",
)
NSS_WRAPPER = "libnss_wrapper.so"
FORWARDED = ("DISPLAY", "SSH_AUTH_SOCK", "SSH_TTY")

_CONFIG = """
AuthenticationMethods publickey
PermitRootLogin yes
StrictModes no
UsePAM no
PidFile none
PermitUserRC no
PrintMotd no
PrintLastLog no
X11Forwarding yes
LogLevel ERROR
"""


class SetUpError(Exception):
    pass


def serve(address: str) -> int:
    """Take orders from the execution point, answer in one line, and leave the connection to sshd."""
    with socket.socket(socket.AF_UNIX) as link:
        link.connect("\0" + address)
        orders, folder = json.loads(link.makefile("rb").readline()), ""
        try:
            try:
                folder = _make_folder(orders["scratch"])
                command, greeting = _set_up(folder, orders)
            except (OSError, SetUpError) as error:
                link.sendall(json.dumps({"error": str(error)}).encode() + b"\n")
                return 1
            link.sendall(json.dumps(greeting).encode() + b"\n")
            return subprocess.run(command, stdin=link.fileno(), stdout=link.fileno()).returncode
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _make_folder(scratch: str) -> str:
    for number in itertools.count(1):
        try:
            os.mkdir(folder := f"{scratch}/{FOLDER}{number}", 0o700)
        except FileExistsError:
            continue
        break
    return folder


def _set_up(folder: str, orders: dict[str, Any]) -> tuple[list[str], dict[str, str]]:
    user = _account(folder, orders["scratch"])
    if os.getuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # which sshd insists on, though only from root
    _run([orders["keygen"], "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", f"{folder}/host"])
    forced = shlex.join([sys.executable, "-I", "-S", __file__, "enter", f"{folder}/orders"])
    lines = [
        f'HostKey "{folder}/host"',
        f'AuthorizedKeysFile "{folder.replace("%", "%%")}/keys"',
        f"ForceCommand exec {forced}",
        *(f"Subsystem sftp {path}" for path in _sftp_server()),
    ]
    for name, text in (
        ("keys", orders["key"]),
        ("orders", json.dumps(orders)),
        ("config", "\n".join(lines) + _CONFIG),
    ):
        with open(f"{folder}/{name}", "w", errors="surrogateescape") as file:
            file.write(text + "\n")
    command = [orders["sshd"], "-e", "-f", f"{folder}/config"]
    _run([*command, "-t"])
    with open(f"{folder}/host.pub") as file:
        return [*command, "-i"], {"user": user, "host_key": file.read().strip()}


def _account(folder: str, home: str) -> str:
    """sshd needs an account with a shell. A slot's uid has none, so nss_wrapper makes one up for it."""
    with contextlib.suppress(KeyError):
        account = pwd.getpwuid(os.getuid())
        if os.path.basename(account.pw_shell) not in ("nologin", "false"):
            return account.pw_name
    try:
        ctypes.CDLL(NSS_WRAPPER)
    except OSError:
        lack = f"the job's uid {os.getuid()} has no account with a shell"
        raise SetUpError(f"{lack}, and the machine has no {NSS_WRAPPER} to make one up") from None
    entries = {
        "PASSWD": f"job:x:{os.getuid()}:{os.getgid()}::{home}:/bin/sh",
        "GROUP": f"job:x:{os.getgid()}:",
    }
    for kind, entry in entries.items():
        with open(f"{folder}/{kind}", "w", errors="surrogateescape") as file:
            file.write(entry + "\n")
        os.environ[f"NSS_WRAPPER_{kind}"] = file.name
    os.environ["LD_PRELOAD"] = NSS_WRAPPER
    return "job"


def _sftp_server() -> list[str]:
    return [path for path in SFTP_SERVERS if os.path.exists(path)][:1]


def _run(command: list[str]) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise SetUpError(f"{command[0]} failed: {' '.join(done.stderr.split())[-300:]}")


def enter(orders_file: str) -> NoReturn:
    with open(orders_file) as file:
        orders = json.load(file)
    asked = os.environ.get("SSH_ORIGINAL_COMMAND", "")
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and a program would inherit that
        signal.signal(number, signal.SIG_DFL)
    os.chdir(orders["cwd"] if os.path.isdir(orders["cwd"]) else orders["scratch"])
    if asked.strip() in SFTP_SERVERS:  # outside any container, whose image would seldom have one
        os.execv(asked.strip(), ["sftp-server"])
    if not asked:
        print(orders["welcome"], flush=True)
    argv, variables = orders["with_terminal" if os.isatty(0) else "without_terminal"]
    variables |= {name: os.environ[name] for name in FORWARDED if name in os.environ}
    if "DISPLAY" in os.environ:  # where sshd has put the cookie, whatever the job's HOME is
        variables["XAUTHORITY"] = os.path.expanduser("~/.Xauthority")
    os.execvpe(argv[0], [*argv, asked, os.environ.get("TERM", "")], variables)


if __name__ == "__main__":
    sys.exit(serve(sys.argv[2]) if sys.argv[1] == "serve" else enter(sys.argv[2]))
