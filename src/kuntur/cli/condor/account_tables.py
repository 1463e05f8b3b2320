"""The table of condor_userprio."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kuntur.classad import Ad
from kuntur.cli.condor import cells
from kuntur.cli.condor.table import Heading, render


class _Column(NamedTuple):
    top: str
    bottom: str
    width: int
    options: str
    """Those that bring it."""
    attribute: str
    show: Callable[[float], str]
    of: str = "both"
    has_total: bool = False


def _amount(value: float) -> str:
    return f"{value:.2f}" if value < 1e9 else f"{value:g}"


def _whole(value: float) -> str:
    return f"{value:.0f}"


def _bound(value: float) -> str:
    return _amount(value) if value > 0 else ""


def _date(timestamp: float) -> str:
    return time.strftime("%m/%d/%Y %H:%M", time.localtime(timestamp)) if 0 < timestamp < 1e11 else ""


def _age(timestamp: float) -> str:
    return cells.duration(time.time() - timestamp)[:-3] if timestamp else ""


_COLUMNS = (
    _Column("Effective", "Quota", 9, "all quotas", "EffectiveQuota", _amount, "groups"),
    _Column("Config", "Quota", 9, "all quotas most", "ConfigQuota", _amount, "groups"),
    _Column("Use", "Surplus", 7, "all quotas most surplus", "SurplusPolicy", str, "groups"),
    _Column("Subtree", "Quota", 9, "all quotas", "SubtreeQuota", _amount, "groups"),
    _Column("Group", "Sort Key", 9, "sortkey", "GroupSortKey", _amount, "groups"),
    _Column("Effective", "Priority", 12, "all priority most", "Priority", _amount, "users"),
    _Column("Real", "Priority", 8, "all priority", "RealPriority", _amount, "users"),
    _Column("Priority", "Factor", 9, "all priority most", "PriorityFactor", _amount),
    _Column("Wghted", "In Use", 6, "all usage most", "WeightedResourcesUsed", _whole, has_total=True),
    _Column(
        "Total Usage", "(wghted-hrs)", 12, "all usage most", "WeightedAccumulatedUsage",
        lambda seconds: _amount(seconds / 3600), has_total=True,
    ),
    _Column("Usage", "Start Time", 16, "all usage", "BeginUsageTime", _date),
    _Column("Last", "Usage Time", 16, "all usage", "LastUsageTime", _date),
    _Column("Time Since", "Last Usage", 10, "all most", "LastUsageTime", _age),
    _Column("Weighted", "Requested", 10, "all quotas most", "Requested", _whole, "groups"),
    _Column("Submitter", "Floor", 9, "all most", "Floor", _bound, "users"),
    _Column("Submitter", "Ceiling", 9, "all most", "Ceiling", _amount, "users"),
)  # fmt: skip
_SURPLUS = {"byquota": "ByQuota", "regroup": "Regroup"}


def table(ads: list[Ad], options: set[str], active_since: float) -> Iterator[str]:
    groups = [ad for ad in ads if ad.boolean("IsAccountingGroup")]
    users = [ad for ad in ads if not ad.boolean("IsAccountingGroup") and _is_active(ad, active_since)]
    users.sort(key=lambda ad: ad.real("Priority"))
    has_groups = any(ad.text("Name") != "<none>" for ad in groups)
    chosen = options & {option for column in _COLUMNS for option in column.options.split()} or {"most"}
    columns = [column for column in _COLUMNS if not chosen.isdisjoint(column.options.split())]
    columns = [each for each in columns if has_groups or "quotas" in chosen or each.of != "groups"]
    is_nested = has_groups and chosen != {"priority"} and options.isdisjoint(("flat", "grouporder"))
    if chosen == {"quotas"}:
        listed = [(ad.text("Name"), ad) for ad in groups]
    elif is_nested:
        listed = list(_nested(groups, users))
    else:
        listed = [(ad.text("Name"), ad) for ad in groups * (has_groups and chosen != {"priority"}) + users]
    rows = [[name, *(_cell(column, ad) for column in columns)] for name, ad in listed]
    totals = [each.show(sum(ad.real(each.attribute) for ad in users)) * each.has_total for each in columns]
    rows = [
        ["  " * is_nested + "User Name", *(column.bottom for column in columns)],
        *rows,
        [f"Number of users: {len(users)}", *totals],
    ]
    headings = [Heading("Group" * is_nested, -20), *(Heading(column.top, column.width) for column in columns)]
    rule = ["-" * max(abs(each.width), *(len(row[at]) for row in rows)) for at, each in enumerate(headings)]
    updated_at = max((ad.integer("LastUpdate") for ad in ads), default=time.time())
    yield f"Last Priority Update: {cells.date(updated_at).strip()}\n"
    yield from render(headings, [rows[0], rule, *rows[1:-1], rule, rows[-1]])


def _is_active(ad: Ad, since: float) -> bool:
    return ad.real("LastUsageTime") >= since or ad.real("Requested") > 0


def _nested(groups: list[Ad], users: list[Ad]) -> Iterator[tuple[str, Ad]]:
    for group in sorted(groups, key=lambda ad: (ad.text("Name") == "<none>", ad.text("Name").lower())):
        name = group.text("Name")
        yield name, group
        for user in (ad for ad in users if ad.text("AccountingGroup") == name):
            yield "  " + user.text("Name")[0 if name == "<none>" else len(name) + 1 :], user
    known = {group.text("Name") for group in groups}
    yield from ((ad.text("Name"), ad) for ad in users if ad.text("AccountingGroup") not in known)


def _cell(column: _Column, ad: Ad) -> str:
    if column.of == ("users" if ad.boolean("IsAccountingGroup") else "groups"):
        return ""
    if isinstance(policy := ad.get(column.attribute), str):
        return _SURPLUS.get(policy, policy)
    if column.show is _age and ad.integer("ResourcesUsed"):
        return "<now>"
    if column.attribute == "RealPriority":
        return column.show(ad.real("Priority") / (ad.real("PriorityFactor") or 1))
    value = ad.real(column.attribute, -1)
    return column.show(value) if value >= 0 else ""
