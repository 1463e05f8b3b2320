"""A pool's folders on this host, the master's lock on them, and its log."""

import fcntl
import os
import stat
import time
from contextlib import suppress

from kuntur.config import Config, read_text
from kuntur.config.addresses import pool_address
from kuntur.master.account import service_account
from kuntur.model.errors import KunturError
from kuntur.model.roles import TITLES
from kuntur.model.service import SERVICE_UID_VARIABLE, SITE_TOKENS
from kuntur.model.sockets import is_listening
from kuntur.net.role_log import RoleLog, Rotation, append_to

SOCKET_FOLDER_BYTES_MAX = 107 - len("/") - max(map(len, TITLES))
_SETTINGS = ("LOCAL_DIR", "LOG", "SPOOL", "EXECUTE", "LOCK", "RUN")
_ROLES_OWN = ("SPOOL", "EXECUTE", "IDENTITY_DIR")
_WITH_ROLES = ("LOG", "LOCK", "DAEMON_SOCKET_DIR")
_LOCK_SECONDS_MAX = 10
_FIXED_WHILE_RUNNING = ("LOCK", "RUN", "DAEMON_SOCKET_DIR")


class AlreadyRunning(KunturError):
    """Another master serves this pool."""


class Folders:
    def __init__(self, config: Config) -> None:
        self.account = service_account(config)
        os.environ.pop(SERVICE_UID_VARIABLE, None)
        if self.account:
            os.environ[SERVICE_UID_VARIABLE] = str(self.account.uid)
            os.umask(0o022)
        self._fixed = {name: _absolute(config, name) for name in _FIXED_WHILE_RUNNING}
        self.sockets = self._fixed["DAEMON_SOCKET_DIR"]
        self.run = self._fixed["RUN"]
        if len(os.fsencode(self.sockets)) > SOCKET_FOLDER_BYTES_MAX:
            raise config.error("DAEMON_SOCKET_DIR", f"may be at most {SOCKET_FOLDER_BYTES_MAX} bytes long")
        self.reconfigure(config)
        self._lock_path = os.path.join(self._fixed["LOCK"], "master.lock")
        self._lock = os.open(self._lock_path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        self.make_socket_folder()  # first, so that a stranger's socket is not taken for a master's
        self._take_lock()

    def _take_lock(self) -> None:
        """A holder that does not answer is about to, or is about to be gone."""
        deadline = time.monotonic() + _LOCK_SECONDS_MAX
        while not is_listening(self.socket("master")):
            with suppress(BlockingIOError):
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            if time.monotonic() > deadline:
                raise KunturError(
                    f"Another master holds {self._lock_path}, but has no socket in {self.sockets}"
                )
            time.sleep(0.02)
        raise AlreadyRunning(f"Another master is running, at {self.socket('master')}")

    def reconfigure(self, config: Config) -> None:
        for name, path in self._fixed.items():
            if _absolute(config, name) != path:
                raise config.error(name, "cannot change while the pool runs: stop it under the old value")
        if service_account(config) != self.account:
            raise KunturError(
                "The pool's account cannot change while it runs: stop it under the old settings"
            )
        is_networked = pool_address(config) is not None
        for name in (*_SETTINGS, *["IDENTITY_DIR"] * is_networked):
            path = _absolute(config, name)
            try:
                os.makedirs(path, 0o700, exist_ok=True)
                self._share(name, path)
            except OSError as error:
                raise config.error(name, f"is {path}, which cannot be made: {error.strerror}") from None
        if is_networked:
            self._copy_site_tokens(config)
        self._rotation, self._log = Rotation.read(config), RoleLog(config, "master", 0o600)
        self._logs = config.text("LOG")

    def _share(self, setting: str, path: str) -> None:
        """A folder that root shares with the roles is sticky, so that they cannot replace root's files."""
        if not self.account:
            return
        folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            if setting in _ROLES_OWN:
                os.fchown(folder, *self.account)
            elif setting in _WITH_ROLES:
                os.fchown(folder, 0, self.account.gid)
            os.fchmod(folder, 0o1775 if setting in _WITH_ROLES else 0o755)
        finally:
            os.close(folder)

    def _copy_site_tokens(self, config: Config) -> None:
        """They are root's secret, but it is the envoy that gets certificates with them."""
        folder, copy = (
            config.text("SEC_TOKEN_SYSTEM_DIRECTORY"),
            f"{config.text('IDENTITY_DIR')}/{SITE_TOKENS}",
        )
        with suppress(FileNotFoundError):
            os.unlink(copy)
        if os.path.isdir(folder):
            with open(os.open(copy, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                os.fchown(file.fileno(), *(self.account or (-1, -1)))
                file.writelines(f"{read_text(path)}\n" for path in config.files_in(folder))

    def make_socket_folder(self) -> None:
        """It is under /tmp by default, where someone else could have made it, or its parent, first."""
        parent = os.path.dirname(self.sockets)
        os.makedirs(parent, 0o755 if self.account else 0o700, exist_ok=True)
        for found in (os.lstat(parent), os.stat(parent)):
            if found.st_uid not in (0, os.geteuid()):
                raise KunturError(f"{parent} is another user's: set DAEMON_SOCKET_DIR to a place of your own")
        with suppress(FileExistsError):
            os.mkdir(self.sockets, 0o700)
        found = os.lstat(self.sockets)
        too_open = found.st_mode & (0o002 if self.account else 0o077)
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or too_open:
            raise KunturError(f"{self.sockets} must be a folder of your own with mode 0700, to hold sockets")
        self._share("DAEMON_SOCKET_DIR", self.sockets)
        # systemd-tmpfiles passes over a folder that is locked, however old its files are.
        with suppress(BlockingIOError):
            fcntl.flock(os.open(self.sockets, os.O_RDONLY), fcntl.LOCK_SH | fcntl.LOCK_NB)

    def remove_sockets(self) -> None:
        """Only dead sockets and their locks go, in case the folder is not this pool's alone."""
        with suppress(OSError):
            for path in map(self.socket, os.listdir(self.sockets)):
                with suppress(FileNotFoundError):
                    if stat.S_ISSOCK(os.lstat(path).st_mode) and not is_listening(path):
                        os.unlink(path)
                        os.unlink(f"{path}.lock")
            os.rmdir(self.sockets)

    def socket(self, name: str) -> str:
        return os.path.join(self.sockets, name)

    def were_removed(self) -> bool:
        try:
            return not os.path.samestat(os.stat(self._lock_path), os.fstat(self._lock))
        except OSError as error:
            return isinstance(error, FileNotFoundError)  # any other fault of a network file system may pass

    def log_path(self, name: str) -> str:
        """Where to append. A file that has grown too large is first set aside."""
        path = os.path.join(self._logs, name)
        self._rotation.apply(path)
        return path

    def log(self, text: str) -> None:
        self._log.write(text)


def redirect_streams(path: str) -> None:
    """Read nothing, and append what is printed to a file, if there is room for one."""
    nothing = output = os.open(os.devnull, os.O_RDWR)
    with suppress(OSError):
        output = append_to(path)
    for stream, source in enumerate((nothing, output, output)):
        os.dup2(source, stream)


def _absolute(config: Config, name: str) -> str:
    if not os.path.isabs(config.text(name)):
        raise config.error(name, "must be an absolute path")
    return os.path.normpath(config.text(name))
