"""Who has how much of the pool, and how much they are owed."""

from collections import Counter, defaultdict

from kuntur.web.visit import View, Visit

USERS_MAX = 200


def show(visit: Visit) -> View:
    ads = list(visit.pool.manager.query(["Accounting", "Submitter", "Negotiator"]).ads())
    jobs = defaultdict[str, Counter[str]](Counter)
    for ad in (each for each in ads if each.text("MyType") == "Submitter"):
        jobs[ad.text("Name")].update(
            {kind: ad.integer(f"{kind}Jobs") for kind in ("Running", "Idle", "Held")}
        )
    books = []
    for negotiator in (each for each in ads if each.text("MyType") == "Negotiator"):
        accounts = [ad for ad in ads if ad.text("NegotiatorName") == negotiator.text("Name")]
        groups = [ad for ad in accounts if ad.boolean("IsAccountingGroup")]
        users = sorted(
            (ad for ad in accounts if not ad.boolean("IsAccountingGroup")),
            key=lambda ad: (
                -ad.real("WeightedResourcesUsed"),
                -ad.real("Requested"),
                -ad.integer("LastUsageTime"),
            ),
        )
        books.append(
            {
                "name": negotiator.text("Name"),
                "weight": negotiator.real("PoolWeight"),
                "groups": groups if len(groups) > 1 else [],  # the root alone is no news
                "users": users[:USERS_MAX],
                "users_left_out": len(users[USERS_MAX:]),
            }
        )
    return View("shares.html", {"books": books, "jobs": jobs})
