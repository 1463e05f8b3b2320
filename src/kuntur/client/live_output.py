"""Reading a running job's files where it runs."""

import copy
import json
from collections.abc import Iterator

from kuntur.client.access_point import AccessPoint

NOT_RUNNING = 409
"""The status of a refusal that the job's start would mend."""


def read_live(
    access_point: AccessPoint, job: str, file: str = "stdout", offset: int = 0, follow: bool = False
) -> Iterator[bytes]:
    """`file` may also be stderr, or a name in the job's folder. A negative offset counts from the end."""
    connection = copy.copy(access_point.connection)
    if follow:
        connection.silence_max_s = None
    body = json.dumps({"file": file, "offset": offset, "follow": follow}).encode()
    return connection.request("POST", f"/v1/jobs/{job}/tunnel/read", body)
