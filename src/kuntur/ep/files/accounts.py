"""Which account a job should run as, in a shared pool."""

import re
import zlib
from collections.abc import Iterator

from kuntur.classad import Ad, truth
from kuntur.config import Config
from kuntur.model.service import service_uid

SLOT_USER = re.compile(r"(?i)(slot[0-9]+(?:_[0-9]+)?)_user")
_SLOT_NAME = re.compile(r"(?i)\$\(STARTER_SLOT_NAME\)")
_STAND_IN = "\x01"


class AccountRules:
    def __init__(self, config: Config) -> None:
        self._domain = config.text("UID_DOMAIN").lower()
        self._allows_owner = config.expression("STARTER_ALLOW_RUNAS_OWNER")
        settings = [name for name in config.names() if SLOT_USER.fullmatch(name) and config.text(name)]
        self._by_slot = {name.lower().removesuffix("_user"): config.text(name) for name in settings}
        self._otherwise = config.expand(
            _SLOT_NAME.sub(_STAND_IN, config.raw("NOBODY_SLOT_USER") or "")
        ).strip()
        settings += ["NOBODY_SLOT_USER"] * bool(self._otherwise)
        if settings and service_uid() is None:
            raise config.error(
                settings[0], "needs a shared pool, which root starts: this one cannot change user"
            )
        found = re.fullmatch(r"([0-9]{1,10})\s*-\s*([0-9]{1,10})", config.text("SLOT_UID_RANGE"))
        self._bare = range(int(found[1]), int(found[2]) + 1) if found else range(0)
        if not self._bare:
            raise config.error("SLOT_UID_RANGE", "must be a range of user ids, such as 70000-79999")

    def runs_as_owner(self, job: Ad, slot: Ad) -> bool:
        name, _, domain = job.text("User").rpartition("@")
        if name != job.text("Owner") or domain.lower() != self._domain or name in self._by_slot.values():
            return False
        allowed = self._allows_owner is None or truth(self._allows_owner.evaluate(slot, job))
        return bool(allowed) and job.boolean("RunAsOwner", True)

    def named_for(self, slot: str) -> str:
        """The account that the configuration gives a slot such as slot1_2, if any."""
        own = self._by_slot.get(slot) or self._by_slot.get(slot.partition("_")[0])
        return own or self._otherwise.replace(_STAND_IN, slot)

    def bare_uids(self, seed: str) -> Iterator[int]:
        """All of them, from a start that differs between slots and between machines."""
        start = zlib.crc32(seed.encode())
        return (self._bare[(start + step) % len(self._bare)] for step in range(len(self._bare)))
