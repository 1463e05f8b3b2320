"""The built-in transfer plugin, which serves URLs through fsspec.

Beyond HTCondor's interface it takes -delete, where a URL that ends in a slash stands for a whole folder, and
reports a TransferErrno.
"""

import contextlib
import errno
import json
import os
import shutil
import socket
import ssl
import stat
import sys
from collections.abc import Iterator
from typing import IO, Any
from urllib.parse import quote, unquote

import fsspec

from kuntur.classad import Ad, parse
from kuntur.classad.formats import read_ads, to_new
from kuntur.transfer.parcel import CHUNK_BYTES
from kuntur.transfer.plan import protocol_of, scheme_of
from kuntur.transfer.s3 import locate

CONNECT_S, SILENCE_S = 60, 300
S3_PART_BYTES = 16 << 20
_HTTP_ERRNOS = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 410: errno.ENOENT}
_PASSING_ERRNOS = (errno.EHOSTUNREACH, errno.ENETUNREACH, errno.ENETDOWN, errno.EBUSY)
_PASSING_NAMES = {
    "ClientConnectionError", "ClientPayloadError",  # aiohttp's
    "ConnectionError", "HTTPClientError", "IncompleteReadError",  # botocore's, and Python's own
    "TimeoutError", "error_temp",
}  # fmt: skip


class Store:
    """Any file system that fsspec knows."""

    def __init__(self, url: str) -> None:
        name = url.partition("://")[0].rpartition("+")[0]
        if name and not isinstance(self, Web):
            raise OSError(errno.EINVAL, "Only http and https URLs can name a token")
        self.authorization = {"Authorization": f"Bearer {_token(name)}"} if name else {}
        self.system, self.path = self.open(url[len(name) + 1 :] if name else url)

    def open(self, url: str) -> tuple[Any, str]:
        system, path = fsspec.url_to_fs(url)
        return system, path

    def download(self, local: str) -> None:
        self.system.get_file(self.path, local)

    def upload(self, local: str) -> None:
        self.system.put_file(local, self.path)

    def delete(self, folder: bool) -> None:
        if not folder:
            self.system.rm_file(self.path)
            return
        for path in self.system.find(self.path):  # rm() would read the folder's name as a pattern
            self.system.rm_file(path)


class Disk(Store):
    def open(self, url: str) -> tuple[Any, str]:
        host, _, path = url.partition("://")[2].partition("/")
        if host not in ("", "localhost"):
            raise OSError(errno.EINVAL, "A file URL has three slashes, as in file:///path")
        return fsspec.filesystem("file", auto_mkdir=True), "/" + unquote(path, errors="surrogateescape")

    def download(self, local: str) -> None:
        if stat.S_ISDIR(os.stat(self.path).st_mode):  # fsspec reports a file that is barred as missing
            raise IsADirectoryError
        super().download(local)

    def upload(self, local: str) -> None:
        super().upload(local)
        with open(self.path, "rb") as file, contextlib.suppress(OSError):
            os.fsync(file)

    def delete(self, folder: bool) -> None:
        (shutil.rmtree if folder else os.unlink)(self.path)


class Web(Store):
    def open(self, url: str) -> tuple[Any, str]:
        import aiohttp

        # trust_env is for proxies, but would lend the machine's passwords too.
        os.environ["NETRC"] = os.devnull
        timeout = aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_S, sock_read=SILENCE_S)
        # Some servers mark a .gz file as an encoding, but its bytes are what the job wants.
        client = {"timeout": timeout, "trust_env": True, "auto_decompress": False}
        headers = {"Accept-Encoding": "identity", **self.authorization}
        # Escapes must stay as they are, since a signature may cover them.
        client["requote_redirect_url"] = False
        url = quote(os.fsencode(url), safe="%/:?@!$&'()*+,;=[]")
        return fsspec.filesystem("http", client_kwargs=client, headers=headers, encoded=True), url

    def download(self, local: str) -> None:
        self.system.get_file(self.path, local, chunk_size=CHUNK_BYTES)

    def upload(self, local: str) -> None:
        """fsspec cannot send a file again after a redirect, which is how large stores take one."""
        with open(local, "rb") as file:
            answer = self._request("PUT", file)
        answer.raise_for_status()
        if answer.method != "PUT" or answer.status >= 300:  # a 303 turns it into a GET, as of a login page
            status = (*answer.history, answer)[0].status
            raise OSError(errno.EIO, f"The server answered {status}, and did not take the file")

    def delete(self, folder: bool) -> None:
        answer = self._request("DELETE")
        if answer.status != 404 and not folder:
            answer.raise_for_status()

    def _request(self, method: str, body: IO[bytes] | None = None) -> Any:
        async def request() -> Any:
            session, url = await self.system.set_session(), self.system.encode_url(self.path)
            async with session.request(method, url, data=body, headers=self.authorization) as answer:
                return answer

        return fsspec.asyn.sync(self.system.loop, request)


class Bucket(Store):
    def open(self, url: str) -> tuple[Any, str]:
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"  # a job must not borrow the machine's identity
        endpoint, region, path = locate(url, os.environ)
        system = fsspec.filesystem(
            "s3",
            anon="AWS_ACCESS_KEY_ID" not in os.environ,
            endpoint_url=endpoint,
            client_kwargs={"region_name": region},
            config_kwargs={"retries": {"total_max_attempts": 1}},  # the execution point tries again
        )
        return system, path

    def download(self, local: str) -> None:
        self.system.get_file(self.path, local, chunksize=S3_PART_BYTES, max_concurrency=2)

    def upload(self, local: str) -> None:
        part_bytes = max(S3_PART_BYTES, os.path.getsize(local) // 9000)  # S3 takes 10,000 parts
        self.system.put_file(local, self.path, chunksize=part_bytes, max_concurrency=2)


class Federation(Store):
    def open(self, url: str) -> tuple[Any, str]:
        if scheme_of(url) == "osdf":
            return fsspec.filesystem("osdf"), url
        return fsspec.filesystem("pelican", federation_discovery_url="/".join(url.split("/")[:3])), url


_STORES = {
    "file": Disk,
    "http": Web,
    "https": Web,
    "s3": Bucket,
    "gs": Bucket,
    "osdf": Federation,
    "pelican": Federation,
}


def main(arguments: list[str]) -> int:
    with open(arguments[arguments.index("-infile") + 1], "rb") as file:
        errands = list(read_ads(os.fsdecode(file.read())))
    with open(arguments[arguments.index("-outfile") + 1], "wb") as results:
        for errand in errands:
            url, local = errand.text("Url"), errand.text("LocalFileName")
            result = Ad({"TransferUrl": url, "TransferFileName": local})
            result["TransferSuccess"] = True
            try:
                _do(arguments, url, local)
            except Exception as error:  # each of fsspec's back ends has exceptions of its own
                result.update(_failure(error))
            results.write(os.fsencode(to_new(result)))
            if not result["TransferSuccess"]:
                return 1
    return 0


def _do(arguments: list[str], url: str, local: str) -> None:
    store = _STORES.get(protocol_of(url), Store)(url)
    if "-delete" in arguments:
        with contextlib.suppress(FileNotFoundError):
            store.delete(url.endswith("/"))
    elif "-upload" in arguments:
        store.upload(local)
    else:
        store.download(local)


def _token(name: str) -> str:
    """A token's file holds it either bare, or as the access_token of some JSON."""
    file_name = f"{name.replace('.', '_')}.use"
    try:
        with open(f"{os.environ['_CONDOR_CREDS']}/{file_name}", encoding="utf-8-sig") as file:
            text = file.read().strip()
        token = str(json.loads(text)["access_token"]) if text.startswith("{") else text
    except (OSError, KeyError, ValueError):
        token = ""
    if not (token and token.isascii() and token.isprintable()):
        raise OSError(errno.ENOKEY, f"The job has no token in {file_name}: see use_oauth_services")
    return token


def _failure(error: Exception) -> Ad:
    number, why, passing = _diagnose(error)
    failure = Ad({"TransferSuccess": False, "TransferErrno": number})
    failure["TransferError"] = f"(errno {number}) {why}"
    if passing:
        failure["TransferErrorData"] = parse('{[ErrorType = "Transfer"; Retryable = 0]}')
    return failure


def _diagnose(error: Exception) -> tuple[int, str, bool]:
    """The errno, the explanation, and whether the fault may pass."""
    causes = list(_causes(error))
    why = getattr(error, "strerror", None) or str(error) or type(error).__name__
    for cause in causes:
        if isinstance(status := getattr(cause, "status", None), int) and status >= 400:
            passing = status in (408, 429) or (status >= 500 and status != 501)
            return _HTTP_ERRNOS.get(status, errno.EIO), f"The server answered {status}", passing
        if isinstance(cause, socket.gaierror):
            return errno.EHOSTUNREACH, str(cause.strerror), cause.errno == socket.EAI_AGAIN
        if isinstance(cause, ssl.SSLCertVerificationError):
            return errno.EACCES, str(cause), False
    for kind, known in (
        (FileNotFoundError, errno.ENOENT),
        (PermissionError, errno.EACCES),
        (IsADirectoryError, errno.EISDIR),
    ):
        if isinstance(error, kind):
            return known, os.strerror(known), False
    number = next((cause.errno for cause in causes if isinstance(cause, OSError) and cause.errno), errno.EIO)
    kinds = {kind.__name__ for cause in causes for kind in type(cause).__mro__}
    return number, why, number in _PASSING_ERRNOS or not kinds.isdisjoint(_PASSING_NAMES)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is not None:
            yield error
            error = error.__cause__ or error.__context__


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
