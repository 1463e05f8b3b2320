"""Ads that people advertise by hand. They are listed with the pool's own, and never matched."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kuntur.classad import Ad, unparse
from kuntur.model.clock import Now
from kuntur.model.errors import Refused

NOTICES_MAX = 10_000
CHARACTERS_MAX = 32 << 20
"""Of all the ads' text together."""

Key = tuple[str, str]


class _Notice(NamedTuple):
    ad: Ad
    characters: int
    expires_at: float


def key_of(ad: Ad) -> Key:
    return ad.text("MyType").lower(), ad.text("Name").lower()


class Notices:
    def __init__(self) -> None:
        self._notices: dict[Key, _Notice] = {}

    def put(self, ads: Sequence[Ad], advertiser: str, lifetime_s: int, now: Now) -> None:
        """All or none. Each replaces the one with its MyType and Name."""
        notices = self._current(now)
        for number, ad in enumerate(ads, 1):
            for name in ("MyType", "Name"):
                if not isinstance(value := ad.get(name), str) or not value:
                    raise Refused(f"Ad {number} needs a string for its {name}")
            ad.update(AdvertisedBy=advertiser, LastHeardFrom=int(now.wall))
            characters = sum(len(name) + len(unparse(value)) for name, value in ad.items())
            expires_at = now.steady + ad.integer("ClassAdLifetime", lifetime_s)
            notices[key_of(ad)] = _Notice(ad, characters, expires_at)
        if len(notices) > NOTICES_MAX or sum(each.characters for each in notices.values()) > CHARACTERS_MAX:
            limits = f"{NOTICES_MAX:,} advertised ads, of {CHARACTERS_MAX >> 20} MiB in all"
            raise Refused(f"The central manager keeps at most {limits}", 507)
        self._notices = notices

    def remove(self, ads: Iterable[Ad]) -> int:
        return sum(self._notices.pop(key_of(ad), None) is not None for ad in ads)

    def ads(self, now: Now) -> list[Ad]:
        self._notices = self._current(now)
        return [notice.ad for notice in self._notices.values()]

    def _current(self, now: Now) -> dict[Key, _Notice]:
        return {key: notice for key, notice in self._notices.items() if notice.expires_at > now.steady}
