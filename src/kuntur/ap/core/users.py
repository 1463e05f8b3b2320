"""What the administrator has recorded of each user: whether they may submit, and how much may run."""

import re
from collections import defaultdict

from kuntur.ap.core import intake
from kuntur.ap.core.queue import Queue
from kuntur.classad import Ad, ad_to_wire
from kuntur.model.changes import apply_changes, changes_from_wire
from kuntur.model.errors import Refused
from kuntur.model.states import JobStatus
from kuntur.protocol.requests import EditUsers

RECORD_CHARS_MAX = 64 << 10
_COUNTS = {f"Num{status.name.title()}": status for status in JobStatus if "_" not in status.name}
_DERIVED = frozenset(map(str.lower, ("MyType", "Owner", "User", "NumJobs", *_COUNTS)))


def user_ads(queue: Queue) -> list[Ad]:
    """Of those with a record or a job."""
    counts = defaultdict[str, list[int]](lambda: [0] * (len(JobStatus) + 1))
    for cluster in queue.clusters.values():
        counts[cluster.owner] = list(map(sum, zip(counts[cluster.owner], cluster.counts, strict=True)))
    ads = []
    for owner in sorted({*counts, *queue.users}):
        user = owner if "@" in owner else f"{owner}@{queue.settings.uid_domain}"
        ads.append(ad := Ad({"MyType": "Owner", "Owner": owner, "User": user}))
        ad["Enabled"] = True
        ad.update(
            {name: counts[owner][status] for name, status in _COUNTS.items()}, NumJobs=sum(counts[owner])
        )
        ad.update(queue.users.get(owner, {}))
    return ads


def edit_users(queue: Queue, edit: EditUsers) -> None:
    """All or nothing. A user who has no record gets one."""
    intake.check_names(edit.changes)
    if fixed := [name for name in edit.changes if name.lower() in _DERIVED]:
        raise Refused(f"{fixed[0]} cannot be changed", 403)
    records = {}
    for owner in map(queue.owner_named, edit.users):
        if not re.fullmatch(r"[\w.@$-]{1,256}", owner):
            raise Refused(f"{owner[:80]!r} is not the name of a user")
        record = records[owner] = Ad(queue.users.get(owner, {}))
        apply_changes(record, changes_from_wire(edit.changes))
        _check(record)
    for owner, record in records.items():
        queue.batch.writes.users[owner] = None if edit.remove else ad_to_wire(record)
        queue.users[owner] = record
        if edit.remove:
            del queue.users[owner]
    queue.changes += 1


def _check(record: Ad) -> None:
    if intake.size_of(record) > RECORD_CHARS_MAX:
        raise Refused(f"A user's record may have at most {RECORD_CHARS_MAX:,} characters", 413)
    if type(record.get("MaxJobsRunning", 0)) is not int or type(record.get("Enabled", True)) is not bool:
        raise Refused("MaxJobsRunning must be a whole number, and Enabled true or false")


def refuse_if_unwelcome(queue: Queue, user: str) -> None:
    record = queue.users.get(user)
    if record is None and queue.settings.known_users_only and user not in queue.settings.superusers:
        raise Refused(f"{user} has no record here, and ALLOW_SUBMIT_FROM_KNOWN_USERS_ONLY is true", 403)
    if record and not record.boolean("Enabled", True):
        reason = record.text("DisableReason")
        raise Refused(f"User {user} is disabled" + f": {reason}" * bool(reason), 403)
