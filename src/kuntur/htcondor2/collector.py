"""The central manager's ads."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from kuntur.classad import Ad, quote
from kuntur.classad2 import ClassAd
from kuntur.classad2.classes import unwrap_ad, wrap_ad
from kuntur.client import CentralManager, advertising
from kuntur.client.central_manager import is_own_pool, is_this_machine
from kuntur.htcondor2.enums import AdType, DaemonType
from kuntur.htcondor2.errors import HTCondorIOError, HTCondorValueError, NotSupported, translated
from kuntur.htcondor2.locations import POOL_ATTRIBUTE, SecurityContext, address_in, secured
from kuntur.htcondor2.selecting import Constraint, constraint_of, projection_of
from kuntur.htcondor2.settings import current
from kuntur.model.errors import Unreachable

_Result = TypeVar("_Result")

# MyType, where it is not the member's own name.
_MY_TYPES = {
    AdType.Startd: "Machine",
    AdType.Slot: "Machine",
    AdType.StartDaemon: "Machine",
    AdType.Schedd: "Scheduler",
    AdType.Master: "DaemonMaster",
}
_DAEMONS = {
    DaemonType.Master: AdType.Master,
    DaemonType.Schedd: AdType.Schedd,
    DaemonType.Credd: AdType.Schedd,
    DaemonType.Startd: AdType.Startd,
    DaemonType.Collector: AdType.Collector,
    DaemonType.Negotiator: AdType.Negotiator,
    DaemonType.Generic: AdType.Generic,
    DaemonType.Any: AdType.Any,
}
_BUILT_IN = ("Machine", "Scheduler", "Submitter", "DaemonMaster", "Collector", "Negotiator", "Accounting")
_LOCATION = ["MyType", "Name", "Machine", "MyAddress", "CondorVersion", "CondorPlatform"]


class Collector:
    """A central manager: HOST or HOST:PORT, its ad, or a list of which the first to answer is used."""

    _ad_class = ClassAd

    @translated()
    def __init__(
        self, pool: str | ClassAd | Iterable[str] | None = None, security: SecurityContext | None = None
    ) -> None:
        names: list[str]
        if isinstance(pool, ClassAd):
            names = [pool.get(POOL_ATTRIBUTE) or address_in(pool)]
        elif isinstance(pool, str):
            names = pool.replace(",", " ").split()
        else:
            names = list(pool or ())
        if not all(isinstance(name, str) for name in names):
            raise TypeError("pool must be a string, a list of strings or a ClassAd")
        self._config, self._security = current(), security
        is_own = [name.startswith("/") or is_own_pool(self._config, name) for name in names]
        self._pools = [None if own else name for name, own in zip(names, is_own, strict=True)] or [None]

    @translated()
    def query(
        self,
        ad_type: AdType = AdType.Any,
        constraint: Constraint = None,
        projection: Iterable[str] | None = None,
        statistics: str | None = None,
    ) -> list[ClassAd]:
        """Ads always come with all their statistics."""
        if not isinstance(ad_type, AdType):
            raise TypeError("ad_type must be an AdType")
        ads = self._find(ad_type, constraint_of(constraint), projection_of(projection))
        return [wrap_ad(ad, self._ad_class) for ad in ads]

    @translated()
    def locate(self, daemon_type: DaemonType, name: str | None = None) -> ClassAd | None:
        """The ad of the daemon with that name or on that machine; by default, this machine's."""
        return self._one(daemon_type, name, _LOCATION)

    @translated()
    def locateAll(self, daemon_type: DaemonType) -> list[ClassAd]:
        return [wrap_ad(ad, self._ad_class) for ad in self._daemons(daemon_type, _LOCATION)]

    @translated()
    def directQuery(
        self,
        daemon_type: DaemonType,
        name: str | None = None,
        projection: Iterable[str] | None = None,
        statistics: str | None = None,
    ) -> ClassAd:
        """A daemon's whole ad. Roles report each change at once, so the central manager is asked."""
        names = projection_of(projection)
        if (ad := self._one(daemon_type, name, names and [*names, "Name", "Machine"])) is None:
            raise HTCondorIOError(f"The pool has no {daemon_type.name} {name or 'on this machine'}")
        return ad

    @translated()
    def advertise(
        self, ad_list: Iterable[ClassAd], command: str = "UPDATE_AD_GENERIC", use_tcp: bool = True
    ) -> None:
        """Add, replace or invalidate ads, by one of condor_advertise's commands."""
        if isinstance(ad_list, ClassAd):
            raise TypeError("ad_list must be a list of ClassAds")
        ads = [unwrap_ad(ad, "each of ad_list") for ad in ad_list]
        self._ask(lambda manager, _: advertising.send(manager, command, ads))

    def _ask(self, question: Callable[[CentralManager, str | None], _Result]) -> _Result:
        config = self._config.copy()
        for pool in self._pools:
            manager = CentralManager(config, pool)
            manager.connection = secured(manager.connection, "cm", config, self._security)
            try:
                return question(manager, pool)
            except Unreachable as error:
                silence = error
        raise silence

    def _find(self, ad_type: AdType, constraint: str | None, names: list[str] | None) -> list[Ad]:
        if ad_type is AdType.StartdPrivate:
            raise NotSupported("AdType.StartdPrivate is not supported: claims' secrets are in no ad")
        types = [] if ad_type in (AdType.Any, AdType.Generic) else [_MY_TYPES.get(ad_type, ad_type.name)]
        clauses = [constraint] if constraint else []
        if ad_type is AdType.Generic:
            clauses.append(f"!member(MyType, {{{', '.join(map(quote, _BUILT_IN))}}})")
        if ad_type is AdType.StartDaemon:
            clauses.append("SlotID == 1 && DynamicSlot =!= true")

        def ask(manager: CentralManager, pool: str | None) -> list[Ad]:
            ads = list(manager.query(types, " && ".join(f"({each})" for each in clauses) or None).ads(names))
            for ad in ads if pool else ():
                ad[POOL_ATTRIBUTE] = pool or ""
            return ads

        return self._ask(ask)

    def _daemons(self, daemon_type: DaemonType, names: list[str] | None) -> list[Ad]:
        if not isinstance(daemon_type, DaemonType):
            raise TypeError("daemon_type must be a DaemonType")
        if daemon_type not in _DAEMONS:
            raise HTCondorValueError(f"Kuntur has no daemon of the type {daemon_type.name}")
        return self._find(_DAEMONS[daemon_type], None, names)

    def _one(self, daemon_type: DaemonType, name: str | None, names: list[str] | None) -> ClassAd | None:
        ads, config = self._daemons(daemon_type, names), self._config.copy()
        if daemon_type in (DaemonType.Schedd, DaemonType.Credd):
            name = name or config.text("SCHEDD_HOST")
        found = [ad for ad in ads if name and ad.text("Name").lower() == name.lower()]
        if not name or is_this_machine(config, name):
            found += (ad for ad in ads if is_this_machine(config, ad.text("Machine")))
        else:
            found += (ad for ad in ads if ad.text("Machine").lower() == name.lower())
        if not name and len(ads) == 1:
            found += ads
        return wrap_ad(found[0], self._ad_class) if found else None
