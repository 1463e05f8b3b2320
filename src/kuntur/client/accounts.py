"""One negotiator's accounts."""

from functools import cached_property

from kuntur.classad import Ad, quote
from kuntur.client.central_manager import CentralManager
from kuntur.model.errors import KunturError

_SUMMED = ("WeightedResourcesUsed", "AccumulatedUsage", "WeightedAccumulatedUsage")


class Accounts:
    def __init__(self, manager: CentralManager, negotiator: str = "") -> None:
        """`negotiator` is its name, less the host if you like. Nothing is the first."""
        self._manager, self._name = manager, negotiator

    @cached_property
    def _negotiator(self) -> Ad:
        for ad in self._manager.query(["Negotiator"]).ads():
            if self._name.lower() in ("", name := ad.text("Name").lower(), name.partition("@")[0]):
                return ad
        raise KunturError(f"There is no negotiator named {self._name}")

    def ads(self) -> list[Ad]:
        """The groups from the top down, and then the submitters."""
        constraint = f"NegotiatorName =?= {quote(self._negotiator.text('Name'))}"
        return list(self._manager.query(["Accounting"], constraint).ads())

    def problems(self) -> list[str]:
        """What is amiss with the quota tree."""
        problems = self._negotiator.evaluate("ConfigurationProblems")
        return list(map(str, problems)) if isinstance(problems, list | tuple) else []

    def slots_of(self, submitter: str) -> list[Ad]:
        """Each one's Name, and the StartTime of its claim."""
        query = self._manager.query(["Machine"], f"RemoteSubmitter =?= {quote(submitter)}")
        rows = query.rows(["Name", "EnteredCurrentState"])
        return [Ad({"Name": name, "StartTime": since}) for name, since in rows]

    def edit(
        self,
        change: str,
        submitter: str | None = None,
        value: float | None = None,
        duration_s: float | None = None,
        lease: str = "factor",
    ) -> None:
        """As kuntur.protocol.accounts.Edit. A ceiling of -1 is none. It is stored before this returns."""
        if (change, value) in (("ceiling", -1), ("floor", 0)):
            value = None
        if value is not None and value < 0:
            raise KunturError(f"The {change.replace('_', ' ')} cannot be negative")
        body = {"change": change, "submitter": submitter, "value": value, "duration_s": duration_s}
        body |= {"lease": lease, "negotiator": self._name}
        self._manager.connection.call("POST", "/v1/accounts/edit", body, repeatable=False)


def rolled_up(ads: list[Ad]) -> list[Ad]:
    """With each group's usage counted in the groups above it too."""
    ads = [ad.copy() for ad in ads]
    groups = {ad.text("Name"): ad for ad in ads if ad.boolean("IsAccountingGroup")}
    for group in reversed(groups.values()):
        if (parent := groups.get(group.text("AccountingGroup"), group)) is not group:
            parent.update({name: parent.real(name) + group.real(name) for name in _SUMMED})
            parent["ResourcesUsed"] = parent.integer("ResourcesUsed") + group.integer("ResourcesUsed")
    return ads
