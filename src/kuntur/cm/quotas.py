"""Reading the tree of accounting groups, and finding where it does not add up."""

import re
from collections.abc import Iterator

from kuntur.cm.core.groups import ROOT, SLACK
from kuntur.cm.core.settings import GroupSettings
from kuntur.config import Config

_OF_A_GROUP = re.compile(r"(?i)GROUP_(?:QUOTA_DYNAMIC|QUOTA|PRIO_FACTOR|ACCEPT_SURPLUS|AUTOREGROUP)_(.+)")
_NOT_GROUPS = ("round_robin_rate", "max_allocation_rounds")


def read_groups(config: Config) -> tuple[tuple[GroupSettings, ...], tuple[str, ...]]:
    """The groups, parents first, and the problems. As in HTCondor, a pool with such problems still runs."""
    groups: dict[str, GroupSettings] = {}
    problems = []
    listed = {name.lower(): name for name in config.words("GROUP_NAMES")}
    for key in sorted(listed, key=lambda each: each.count(".")):
        name, parent = listed[key], listed[key].rpartition(".")[0]
        if not all(name.split(".")) or "@" in name or name == ROOT:
            raise config.error("GROUP_NAMES", f"lists {name:.70}, which cannot be a group's name")
        if parent and parent.lower() not in groups:
            problems.append(config.error("GROUP_NAMES", f"lists {name} but not {parent}, so it is left out"))
        else:
            groups[key] = _group(config, name)
    for setting in config.names():
        found = _OF_A_GROUP.fullmatch(setting)
        if found and config.is_set(setting) and found[1].lower() not in (*listed, *_NOT_GROUPS):
            problems.append(
                config.error(setting, "has no effect, since GROUP_NAMES does not list that group")
            )
    problems += [config.error(setting, complaint) for setting, complaint in _complaints(config, groups)]
    return tuple(groups.values()), tuple(map(str, problems))


def _group(config: Config, name: str) -> GroupSettings:
    is_dynamic = not config.is_set(f"GROUP_QUOTA_{name}") and config.is_set(f"GROUP_QUOTA_DYNAMIC_{name}")
    quota_setting, factor_setting = (
        f"GROUP_QUOTA{'_DYNAMIC' * is_dynamic}_{name}",
        f"GROUP_PRIO_FACTOR_{name}",
    )
    quota, factor = config.real(quota_setting), config.real(factor_setting, 1)
    if quota < 0:
        raise config.error(quota_setting, "cannot be negative")
    if factor <= 0:
        raise config.error(factor_setting, "must be more than 0")
    surplus, regroups = (
        config.boolean(f"{setting}_{name}", config.boolean(setting))
        for setting in ("GROUP_ACCEPT_SURPLUS", "GROUP_AUTOREGROUP")
    )
    return GroupSettings(
        name, quota, is_dynamic, surplus, regroups, factor if config.is_set(factor_setting) else None
    )


def _setting_of(group: GroupSettings) -> str:
    return f"GROUP_QUOTA{'_DYNAMIC' * group.is_dynamic}_{group.name}"


def _complaints(config: Config, groups: dict[str, GroupSettings]) -> Iterator[tuple[str, str]]:
    families: dict[str, list[GroupSettings]] = {}
    for key, group in groups.items():
        families.setdefault(key.rpartition(".")[0], []).append(group)
        if not (config.is_set(_setting_of(group)) or group.accepts_surplus or group.autoregroups):
            yield (
                "GROUP_NAMES",
                f"lists {group.name}, which has no quota and accepts no surplus: its jobs cannot run",
            )
        if not group.is_dynamic and config.is_set(f"GROUP_QUOTA_DYNAMIC_{group.name}"):
            yield (
                f"GROUP_QUOTA_DYNAMIC_{group.name}",
                "has no effect, since the group also has a static quota",
            )
    for key, children in families.items():
        parent = groups.get(key)
        whole = parent.name if parent else "the pool"
        dynamic, static = ([each for each in children if each.is_dynamic == kind] for kind in (True, False))
        if (total := sum(each.quota for each in dynamic)) > 1 + SLACK:
            complaint = (
                f"brings the fractions of {whole} to {total:g} ({_sum_of(dynamic)}), so all are scaled down"
            )
            yield _setting_of(dynamic[-1]), complaint
        total = sum(each.quota for each in static)
        if parent and not parent.is_dynamic and total > parent.quota + SLACK:
            complaint = f"brings the quotas within {whole} to {total:g} ({_sum_of(static)})"
            yield _setting_of(static[-1]), f"{complaint}, and {whole} has only {parent.quota:g}"


def _sum_of(groups: list[GroupSettings]) -> str:
    return " + ".join(f"{each.name} {each.quota:g}" for each in groups)
