"""The record of who changed what, and of who was refused."""

import json
import logging
import logging.handlers
import time

from kuntur.config import Config
from kuntur.config.addresses import pool_address
from kuntur.model.service import service_uid
from kuntur.net.role_log import Rotation

BYTES_MAX = 10 << 20
"""Of one file, unless MAX_DEFAULT_LOG is a size."""
FIELD_CHARS_MAX = 500
REFUSALS_PER_MINUTE_MAX = 600


class Audit:
    """One JSON object a line. A pool of one user on one machine keeps none."""

    def __init__(self, config: Config) -> None:
        self._file: logging.Handler | None = None
        self._minute, self._refusals = 0.0, 0
        path = config.text(f"{config.subsystem}_AUDIT_LOG")
        if path and (service_uid() is not None or pool_address(config)):
            size = Rotation.read(config).bytes_max or BYTES_MAX
            try:
                self._file = logging.handlers.RotatingFileHandler(path, maxBytes=size, backupCount=9)
            except OSError as error:
                complaint = f"cannot be written: {error.strerror}"
                raise config.error(f"{config.subsystem}_AUDIT_LOG", complaint) from None

    def close(self) -> None:
        if self._file:
            self._file.close()

    def write(self, status: int, **fields: str) -> None:
        if not self._file or (status >= 400 and not self._has_room_for_refusal()):
            return
        when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        said = {name: text[:FIELD_CHARS_MAX] for name, text in fields.items() if text}
        self._file.emit(logging.makeLogRecord({"msg": json.dumps({"time": when, "status": status} | said)}))

    def _has_room_for_refusal(self) -> bool:
        """Or a stranger could push the record of changes out of the log."""
        if (minute := time.monotonic() // 60) != self._minute:
            self._minute, self._refusals = minute, 0
        self._refusals += 1
        return self._refusals <= REFUSALS_PER_MINUTE_MAX
