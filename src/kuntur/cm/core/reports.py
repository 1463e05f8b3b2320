"""Negotiators and their accounts, as ads."""

from collections import defaultdict

from kuntur.classad import Ad, Stored, to_stored
from kuntur.cm.core.accounts import PRIORITY_MIN, Account
from kuntur.cm.core.groups import Group
from kuntur.cm.core.negotiator import Negotiator
from kuntur.cm.core.shares import LimitUse

Attributes = dict[str, Stored]


def negotiator_ad(negotiator: Negotiator, limits: LimitUse) -> Attributes:
    settings = negotiator.settings
    ad: Attributes = {
        "MyType": "Negotiator",
        "Name": settings.name,
        "PoolWeight": negotiator.shares.tree.root.quota,
    }
    ad["DrainingSlots"] = to_stored([slot.name for slot in negotiator.drains])
    ad["ConfigurationProblems"] = to_stored(list(settings.problems))
    names = {name: name.replace(".", "_") for name in limits.amounts}
    usable = {name: spelled for name, spelled in names.items() if spelled.isidentifier()}
    return ad | {
        f"ConcurrencyLimit_{spelled}": float(limits.amounts[name]) for name, spelled in usable.items()
    }


def accounting_ads(negotiator: Negotiator) -> list[Ad]:
    """The groups from the top down, and then the submitters."""
    shares, now = negotiator.shares, negotiator.shares.now
    names = dict.fromkeys((*shares.records(), *negotiator.queues))
    accounts = [each for each in shares.accounts.values() if each.name in names or each.load]
    members: defaultdict[Group, list[Account]] = defaultdict(list)
    for account in accounts:
        members[account.group].append(account)
    wanted = {
        submitter: sum(max(0, each.unmet) * each.least.get("Cpus", 1) for each in queue)
        for submitter, queue in negotiator.queues.items()
    }
    claims = defaultdict[Group, float](float)
    for account in accounts:
        claims[account.group] += (account.name in wanted or account.load > 0) / account.priority(now)
    ads = [_group_ad(negotiator, group, members[group], wanted) for group in shares.tree.by_key.values()]
    for account in accounts:
        is_active, record = account.name in wanted or account.load > 0, account.record
        share = 1 / account.priority(now) / claims[account.group] if is_active else 0.0
        own: Attributes = {
            "Name": account.name,
            "IsAccountingGroup": False,
            "AccountingGroup": account.group.name,
            "Priority": account.priority(now),
            "PriorityFactor": float(account.factor),
            "Floor": _plain(record.floor or 0),
            "Ceiling": -1 if record.ceiling is None else _plain(record.ceiling),
            "SubmitterShare": share,
            "SubmitterLimit": share * account.group.own_quota,
        }
        own |= {f"{name.title()}LeaseExpiration": int(each.ends_at) for name, each in record.leases.items()}
        ads.append(own | _usage([account], wanted))
    common: Attributes = {"MyType": "Accounting", "NegotiatorName": negotiator.settings.name}
    return [Ad(common | ad | {"LastUpdate": int(now.wall)}) for ad in ads]


def _group_ad(
    negotiator: Negotiator, group: Group, members: list[Account], wanted: dict[str, int]
) -> Attributes:
    settings, tree = group.settings, negotiator.shares.tree
    real = max(PRIORITY_MIN, sum(each.record.priority - PRIORITY_MIN for each in members) + PRIORITY_MIN)
    factor = float(settings.factor or negotiator.settings.default_factor)
    policy = "regroup" if settings.autoregroups else "byquota" if settings.accepts_surplus else "no"
    ad: Attributes = {
        "Name": group.name,
        "IsAccountingGroup": True,
        "AccountingGroup": (group.parent or group).name,
        "Priority": real * factor,
        "PriorityFactor": factor,
        "ConfigQuota": float(settings.quota),
        "EffectiveQuota": float(group.own_quota),
        "SubtreeQuota": float(group.quota),
        "SurplusPolicy": policy,
        "GroupSortKey": tree.sort_key(group),
        "HierWeightedResourcesUsed": float(group.load),
    }
    return ad | _usage(members, wanted)


def _usage(accounts: list[Account], wanted: dict[str, int]) -> Attributes:
    records = [each.record for each in accounts]
    return {
        "ResourcesUsed": sum(each.slots for each in accounts),
        "WeightedResourcesUsed": sum((each.claimed for each in accounts), 0.0),
        "Requested": sum((each.load + wanted.get(each.name, 0) for each in accounts), 0.0),
        "AccumulatedUsage": sum((each.slot_seconds for each in records), 0.0),
        "WeightedAccumulatedUsage": sum((each.weighted_seconds for each in records), 0.0),
        "BeginUsageTime": int(min((each.began_at for each in records if each.began_at), default=0)),
        "LastUsageTime": int(max((each.last_used_at for each in records), default=0)),
    }


def _plain(amount: float) -> int | float:
    return int(amount) if amount == int(amount) and amount < 1e15 else amount
