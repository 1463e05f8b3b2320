"""A negotiator's accounts."""

from kuntur.classad2 import ClassAd
from kuntur.classad2.classes import unwrap_ad, wrap_ad
from kuntur.client import CentralManager
from kuntur.client.accounts import Accounts, rolled_up
from kuntur.htcondor2.errors import HTCondorValueError, translated
from kuntur.htcondor2.locations import POOL_ATTRIBUTE
from kuntur.htcondor2.settings import current


class Negotiator:
    """The one that `location` describes, or else the pool's first. A `user` is a submitter's full name."""

    _ad_class = ClassAd

    def __init__(self, location: ClassAd | None = None) -> None:
        ad = None if location is None else unwrap_ad(location, "location")
        self._name, self._pool = (ad.text("Name"), ad.text(POOL_ATTRIBUTE)) if ad else ("", "")

    @translated()
    def getPriorities(self, rollup: bool = False) -> list[ClassAd]:
        """An ad for each group and submitter. With `rollup`, a group's usage includes its subgroups'."""
        ads = self._accounts().ads()
        return [wrap_ad(ad, self._ad_class) for ad in (rolled_up(ads) if rollup else ads)]

    @translated()
    def getResourceUsage(self, user: str) -> list[ClassAd]:
        """The Name and StartTime of each slot that it holds."""
        return [wrap_ad(ad, self._ad_class) for ad in self._accounts().slots_of(_checked(user))]

    def deleteUser(self, user: str) -> None:
        self._edit("delete", user)

    def resetUsage(self, user: str) -> None:
        self._edit("reset", user)

    @translated()
    def resetAllUsage(self) -> None:
        self._accounts().edit("reset")

    def setBeginUsage(self, user: str, when: int) -> None:
        self._edit("begin_time", user, when)

    def setLastUsage(self, user: str, when: int) -> None:
        self._edit("last_time", user, when)

    def setUsage(self, user: str, usage: float) -> None:
        """In seconds, as AccumulatedUsage is."""
        self._edit("usage", user, usage)

    def setCeiling(self, user: str, ceiling: int) -> None:
        """-1 is none."""
        self._edit("ceiling", user, ceiling, least=-1)

    def setFactor(self, user: str, factor: float) -> None:
        self._edit("factor", user, factor, least=1)

    def setPriority(self, user: str, priority: float) -> None:
        """The real priority."""
        self._edit("priority", user, priority)

    def _accounts(self) -> Accounts:
        return Accounts(CentralManager(current(), self._pool or None), self._name)

    @translated()
    def _edit(self, change: str, user: str, value: float | None = None, least: float = 0) -> None:
        if value is not None and not value >= least:
            raise HTCondorValueError(f"The {change.replace('_', ' ')} must be at least {least}")
        self._accounts().edit(change, _checked(user), value)


def _checked(user: str) -> str:
    if not isinstance(user, str):
        raise TypeError("user must be a string")
    if "@" not in user:
        raise HTCondorValueError("A submitter's full name is needed, such as ann@lab.example")
    return user
