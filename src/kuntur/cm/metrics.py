"""The central manager's figures for Prometheus."""

from kuntur.cm.core.manager import CentralManagerCore
from kuntur.net.metrics import Metric
from kuntur.net.slot_metrics import measure_slots
from kuntur.net.tasks import now

_SUBMITTER = {
    "Priority": ("submitter_priority", "Effective priority. Lower is better."),
    "WeightedResourcesUsed": ("submitter_weight", "The weight of the slots that it holds."),
    "Requested": ("submitter_wanted_weight", "That, and the cores that its idle jobs ask for."),
    "WeightedAccumulatedUsage": ("submitter_usage_seconds_total", "Weight times seconds, over all time."),
}
_GROUP = {
    "SubtreeQuota": ("group_quota_weight", "A group's quota, with its subgroups'."),
    "HierWeightedResourcesUsed": ("group_weight", "The weight of the slots that they hold."),
}


async def measure(core: CentralManagerCore, matches: int) -> list[Metric]:
    ads = core.ads(now(), {"machine", "accounting"})
    by_type = {kind: [ad for ad in ads if ad.lookup("mytype") == kind] for kind in ("Machine", "Accounting")}
    slots, schedulers = by_type["Machine"], sum(ad.lookup("mytype") == "Scheduler" for ad in ads)
    metrics = [
        Metric("machines", "Machines that have slots.", len({slot.lookup("machine") for slot in slots})),
        Metric("access_points", "Access points, with those that flock here.", schedulers),
        Metric("matches_total", "Matches that have been proposed.", matches),
    ]
    for label, table in (("submitter", _SUBMITTER), ("group", _GROUP)):
        accounts = {
            (ad.text("NegotiatorName"), ad.text("Name")): ad
            for ad in by_type["Accounting"]
            if ad.boolean("IsAccountingGroup") == (label == "group")
        }
        metrics += (
            Metric(*about, {key: ad.real(attribute) for key, ad in accounts.items()}, ("negotiator", label))
            for attribute, about in table.items()
        )
    return metrics + await measure_slots(slots)
