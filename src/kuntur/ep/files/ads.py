"""The text of .job.ad and .machine.ad, most of which is the same from one job to the next."""

import os

from kuntur.classad import Ad
from kuntur.classad.formats import to_long

REMEMBERED_MAX = 256


class AdPrinter:
    """Remembers by identity. It keeps hold of those ads, so that no other can take their ids."""

    def __init__(self) -> None:
        self._texts: dict[object, tuple[Ad, bytes]] = {}

    def job(self, ad: Ad) -> bytes:
        own = ad.own()
        text = os.fsencode(to_long(own))
        if ad.parent is None:
            return text
        key = id(ad.parent), *own
        if key not in self._texts:
            overridden = {name.lower() for name in own}
            rest = {name: value for name, value in ad.parent.items() if name.lower() not in overridden}
            self._remember(key, ad.parent, os.fsencode(to_long(rest)))
        return self._texts[key][1] + text

    def slot(self, ad: Ad) -> bytes:
        if id(ad) not in self._texts:
            self._remember(id(ad), ad, self.job(ad))
        return self._texts[id(ad)][1]

    def _remember(self, key: object, ad: Ad, text: bytes) -> None:
        if len(self._texts) >= REMEMBERED_MAX:
            del self._texts[next(iter(self._texts))]
        self._texts[key] = ad, text
