"""The access point's settings for file transfer."""

import math
import re
from collections.abc import Iterable

from kuntur.ap.files.queue import Limits
from kuntur.classad import Ad, Expr
from kuntur.config import Config
from kuntur.config.addresses import access_point_name
from kuntur.model.holds import HoldCode
from kuntur.model.transfers import Direction
from kuntur.transfer.faults import Fault
from kuntur.transfer.unpacking import Limit


class Settings:
    def __init__(self, config: Config) -> None:
        self.name = access_point_name(config)
        self.queue_limits = Limits(
            config.integer("MAX_CONCURRENT_UPLOADS"),
            config.integer("MAX_CONCURRENT_DOWNLOADS"),
            *_load_range(config),
            max(0, config.integer("MAX_TRANSFER_QUEUE_AGE")),
        )
        self.quota_mb = config.integer("SPOOL_QUOTA_MB")
        self.plugin_lifetime_s = config.integer("MAX_FILE_TRANSFER_PLUGIN_LIFETIME")
        self.cleaners_file = config.text("CHECKPOINT_DESTINATION_MAPFILE")
        self._queued_bytes = config.integer("BYTES_REQUIRED_TO_QUEUE_FOR_TRANSFER")
        self._queued_urls = tuple(start.removesuffix("*") for start in config.words("TRANSFER_QUEUE_URLS"))
        self._queue_user = config.expression("TRANSFER_QUEUE_USER_EXPR")
        self._megabytes = {each: config.expression(f"MAX_TRANSFER_{each.name}_MB") for each in Direction}

    def must_queue(self, size: int | None, urls: Iterable[str] = ()) -> bool:
        if size is not None and size >= self._queued_bytes:
            return True
        return any(url.startswith(self._queued_urls) for url in urls)

    def queue_user(self, job: Ad) -> str:
        return str(self._queue_user.evaluate(job)) if self._queue_user else ""

    def size_limit(self, job: Ad, direction: Direction, size: int) -> Limit | None:
        """What a transfer, which is said to be of `size` bytes, may not exceed."""
        attribute = f"MaxTransfer{direction.name.title()}MB"
        site: Expr | None = self._megabytes[direction]
        megabytes = job.evaluate(attribute) if attribute in job else site and site.evaluate(job)
        if not isinstance(megabytes, int | float) or not 0 <= megabytes < math.inf:
            return None
        which = direction.name.lower()
        source = f"max_transfer_{which}_mb" if attribute in job else f"MAX_TRANSFER_{direction.name}_MB"
        detail = f"the {which} of {size / 2**20:.1f} MB exceeds the limit of {megabytes} MB set by {source}"
        code = HoldCode[f"MaxTransfer{direction.name.title()}SizeExceeded"]
        return Limit(int(megabytes * 2**20), Fault(detail, 0, code))


def _load_range(config: Config) -> tuple[float, float]:
    name = "FILE_TRANSFER_DISK_LOAD_THROTTLE"
    number = r"(\d{1,9}\.?\d*|\.\d+)"
    found = re.fullmatch(rf"(?i)(?:{number}\s+to\s+)?{number}", config.text(name) or "0")
    if not found or float(found[1] or 0) > float(found[2]):
        raise config.error(name, "must be a number, or a range such as 5 to 6.5")
    high = float(found[2])
    return float(found[1] or high * 0.9), high
