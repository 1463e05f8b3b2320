"""The tree of accounting groups, and their quotas."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from kuntur.classad import Ad, Context, Expr
from kuntur.cm.core.settings import GroupSettings, NegotiatorSettings

ROOT = "<none>"
SLACK = 1e-4
"""By so much a use may pass a cap: a third of six slots must be two."""
LAST = 3.4e38
NO_QUOTA = 3.3e38

Hunger = tuple[bool, float, float, int]
"""Among siblings the lowest goes first: those under their quota, then by the part of it that they use."""
Path = tuple[Hunger, ...]


@dataclass(slots=True, eq=False)
class Group:
    settings: GroupSettings
    number: int
    parent: "Group | None"
    children: list["Group"] = field(default_factory=list)
    quota: float = 0.0
    """For itself and all below it."""
    own_quota: float = 0.0
    """What its children's quotas leave of that."""
    load: float = 0.0
    own_load: float = 0.0
    reserved: float = 0.0
    hunger: Hunger | None = None
    """Kept until its load or its quota changes."""

    @property
    def name(self) -> str:
        return self.settings.name

    def lineage(self) -> Iterator["Group"]:
        group: Group | None = self
        while group:
            yield group
            group = group.parent

    def add(self, load: float, reserved: float) -> None:
        self.own_load = round(self.own_load + load, 6)
        for group in self.lineage():
            group.load = round(group.load + load, 6)
            group.reserved = round(group.reserved + reserved, 6) if reserved else group.reserved
            group.hunger = None

    def capping(self, weight: float, heeds_reserved: bool) -> "Group | None":
        """The group, this or one above it, whose quota leaves no room for that much more."""
        for group in self.lineage():
            is_cap = group.parent and not group.settings.accepts_surplus
            if is_cap and group.load + heeds_reserved * group.reserved + weight > group.quota + SLACK:
                return group
        return None


class Tree:
    """Surplus needs no sharing out. Each slot goes down the hungriest branch that can use it."""

    def __init__(self, settings: NegotiatorSettings, context: Context) -> None:
        self._oversubscribes = settings.oversubscribes
        self._sort, self._context = settings.group_sort, context
        self.root = Group(GroupSettings(ROOT, accepts_surplus=True), 0, None)
        self.by_key = {"": self.root}
        for each in settings.groups:
            parent = self.by_key[each.name.lower().rpartition(".")[0]]
            group = self.by_key[each.name.lower()] = Group(each, len(self.by_key), parent)
            parent.children.append(group)

    def group_of(self, submitter: str) -> Group:
        """The longest known group that its name starts with, before the last dot."""
        key = submitter.rpartition("@")[0].lower().rpartition(".")[0]
        while key not in self.by_key:
            key = key.rpartition(".")[0]
        return self.by_key[key]

    def resize(self, pool_weight: float) -> None:
        self._divide(self.root, pool_weight)

    def negotiating(self, group: Group, weight: float = 1) -> Group:
        """The group that its submitters compete in for that much more."""
        return self.root if group.settings.autoregroups and group.capping(weight, False) else group

    def path(self, group: Group) -> Path:
        """The hunger of each group from the top down, and last that of the group's own submitters."""
        if not self.root.children:
            return ()
        group = self.negotiating(group)
        path = [self._own_hunger(group)] if group.children else []
        while group.parent:
            if group.hunger is None:
                group.hunger = self._hunger(group)
            path.append(group.hunger)
            group = group.parent
        return tuple(reversed(path))

    def sort_key(self, group: Group) -> float:
        if self._sort:
            return self._sorted_by(self._sort, group)
        return LAST if group is self.root else group.load / group.quota if group.quota else NO_QUOTA

    def _hunger(self, group: Group) -> Hunger:
        is_sated, part = _fullness(group.load, group.quota)
        if self._sort and not is_sated:
            part = self._sorted_by(self._sort, group)
        return is_sated, part, group.load, group.number

    def _own_hunger(self, group: Group) -> Hunger:
        is_sated, part = _fullness(group.own_load, group.own_quota)
        if not is_sated and (self._sort or group is self.root):
            part = self.sort_key(group)
        return is_sated, part, group.own_load, group.number

    def _sorted_by(self, sort: Expr, group: Group) -> float:
        ad = Ad({"AccountingGroup": group.name})
        ad.update(GroupResourcesInUse=group.load, GroupQuota=group.quota, GroupResourcesAllocated=group.quota)
        value = sort.evaluate(ad, None, self._context)
        return float(value) if isinstance(value, int | float) and value >= 0 else LAST

    def _divide(self, group: Group, quota: float) -> None:
        """Static quotas come first, and dynamic ones share what is left."""
        asked = [child.settings for child in group.children]
        static = sum(each.quota for each in asked if not each.is_dynamic)
        fractions = sum(each.quota for each in asked if each.is_dynamic)
        granted = static if self._oversubscribes else min(static, quota)
        per_fraction = max(0.0, quota - granted) / max(1.0, fractions)
        for child in group.children:
            scale = per_fraction if child.settings.is_dynamic else granted / (static or 1)
            self._divide(child, child.settings.quota * scale)
        group.quota, group.hunger = quota, None
        group.own_quota = max(0.0, round(quota - sum(child.quota for child in group.children), 6))


def _fullness(load: float, quota: float) -> tuple[bool, float]:
    """The half lets the larger of two unused quotas go first, which is how strict priority is configured."""
    return load + 1 > quota + SLACK, (load + 0.5) / quota if quota else NO_QUOTA
