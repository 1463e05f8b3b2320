"""The keys that a job brings for S3, and the forms of its URLs."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from kuntur.classad import Ad
from kuntur.transfer.faults import TransferError, reading
from kuntur.transfer.parcel import open_regular

KEY_BYTES_MAX = 16 << 10
KEY_FILES = {
    "EC2AccessKeyId": "AWS_ACCESS_KEY_ID",
    "EC2SecretAccessKey": "AWS_SECRET_ACCESS_KEY",
    "EC2SessionToken": "AWS_SESSION_TOKEN",
}


class Location(NamedTuple):
    endpoint: str | None
    """None is Amazon's."""
    region: str | None
    path: str
    """The bucket and the key."""


def read_keys(job: Ad) -> dict[str, str]:
    """The content of the job's key files, as environment variables. Blocks."""
    keys = {}
    for attribute, variable in KEY_FILES.items():
        if name := job.text(attribute):
            path = os.path.join(job.text("SUBMIT_Iwd") or job.text("Iwd"), name)
            try:
                with open(open_regular(path)[0], encoding="utf-8-sig", errors="replace") as file:
                    keys[variable] = file.read(KEY_BYTES_MAX).replace("\0", "").strip()
            except OSError as error:
                raise TransferError(reading(path, error), at_access_point=True) from None
    return keys


def locate(url: str, environment: Mapping[str, str]) -> Location:
    scheme, _, rest = url.partition("://")
    host, _, key = rest.partition("/")
    region = environment.get("AWS_DEFAULT_REGION")
    chosen = environment.get("AWS_ENDPOINT_URL_S3") or environment.get("AWS_ENDPOINT_URL")
    if scheme.lower() == "gs":
        return Location("https://storage.googleapis.com", region, rest)
    if amazon := re.fullmatch(r"(.+)\.s3\.(?:([\w-]+)\.)?amazonaws\.com", host):
        return Location(None, amazon[2] or region, f"{amazon[1]}/{key}")
    if re.fullmatch(r"[\w-]+", host) and host != "localhost":
        return Location(chosen, region, rest)
    if chosen and chosen.partition("://")[2].rstrip("/") == host:
        return Location(chosen, region, key)
    is_loopback = re.fullmatch(r"(localhost|127\.\d+\.\d+\.\d+|\[::1\])(:\d+)?", host)
    return Location(f"{'http' if is_loopback else 'https'}://{host}", region, key)
