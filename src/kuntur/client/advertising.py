"""HTCondor's names for the commands that put ads in the central manager, and take them out."""

from collections.abc import Iterable

from kuntur.classad import Ad
from kuntur.client.central_manager import CentralManager
from kuntur.model.errors import KunturError

GENERIC = "UPDATE_AD_GENERIC"

_TYPE_OF_KIND = {
    "STARTD": "Machine",
    "SCHEDD": "Scheduler",
    "MASTER": "DaemonMaster",
    "NEGOTIATOR": "Negotiator",
    "COLLECTOR": "Collector",
    "SUBMITTOR": "Submitter",
    "ACCOUNTING": "Accounting",
    "GRID": "Grid",
    "HAD": "HAD",
    "LICENSE": "License",
    "STORAGE": "Storage",
}
_TYPE_OF_COMMAND = {
    **dict.fromkeys((GENERIC, "INVALIDATE_ADS_GENERIC"), "Generic"),
    **{f"UPDATE_{kind}_AD": my_type for kind, my_type in _TYPE_OF_KIND.items()},
    **{f"INVALIDATE_{kind}_ADS": my_type for kind, my_type in _TYPE_OF_KIND.items()},
}


def type_of(command: str) -> str:
    """The MyType that a command assumes, for an ad that does not say."""
    if command.upper() not in _TYPE_OF_COMMAND:
        raise KunturError(
            f"there is no command {command}: use {GENERIC}, INVALIDATE_ADS_GENERIC, UPDATE_X_AD or "
            f"INVALIDATE_X_ADS, where X is one of {', '.join(_TYPE_OF_KIND)}"
        )
    return _TYPE_OF_COMMAND[command.upper()]


def send(manager: CentralManager, command: str, ads: Iterable[Ad]) -> int:
    """Returns how many ads were put in, or taken out."""
    my_type = type_of(command)
    if command.upper().startswith("INVALIDATE"):
        return manager.invalidate(Ad([("TargetType", my_type), *ad.items()]) for ad in ads)
    return manager.advertise(Ad([("MyType", my_type), *ad.items()]) for ad in ads)
