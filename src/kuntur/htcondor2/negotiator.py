"""The negotiator's accounts."""

from kuntur.classad2 import ClassAd
from kuntur.htcondor2.errors import unsupported

_ACCOUNTING = unsupported("Accounting", "the negotiator keeps no usage and no priorities")


class Negotiator:
    """Every call is refused."""

    def __init__(self, location: ClassAd | None = None) -> None:
        self._location = location

    getPriorities = getResourceUsage = deleteUser = resetUsage = resetAllUsage = _ACCOUNTING
    setBeginUsage = setLastUsage = setUsage = setCeiling = setFactor = setPriority = _ACCOUNTING
