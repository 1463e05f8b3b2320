"""The grid universe: what to ask of other batch systems, and what their answers mean for jobs.

An attempt is committed before its task is submitted, and gives the task its *tag*. All else is found out
afresh by *surveys*, each of which lists every task of ours at one site. So after a crash the next survey
shows which submissions got through, and whatever it shows that no attempt accounts for is cleared away.
"""

import hashlib
import itertools

from kuntur.ap.core.annexes import Annexes
from kuntur.ap.core.elsewhere import Elsewhere
from kuntur.ap.core.grid_sites import Collect, Site, Submit, Survey, Task
from kuntur.ap.core.job import IDLE, Attempt, Job
from kuntur.ap.core.journal import Journal
from kuntur.ap.core.lifecycle import Lifecycle
from kuntur.ap.core.queue import Queue
from kuntur.classad import WireAd, ad_from_wire, ad_to_wire
from kuntur.eventlog import events
from kuntur.grid.terms import Orders, Place, Resource, Sighting, Trouble
from kuntur.model.errors import Refused
from kuntur.model.holds import HoldCode
from kuntur.model.posix import SIGKILL
from kuntur.model.transfers import Move
from kuntur.protocol.claims import Evicted, Exited, Failed, Outcome, Usage

ERRANDS_MAX = 6
"""At once at one site, beside its survey. By default sshd turns away more than ten logins at a time."""
ORDERS_MAX = 500
VACATE_S = 60
MISSING_S = 90
"""Longer than NFS takes to show a new file."""
TRANSFER_TRIES_MAX = 5


class Grid:
    def __init__(
        self, queue: Queue, journal: Journal, lifecycle: Lifecycle, elsewhere: Elsewhere, annexes: Annexes
    ) -> None:
        self._queue, self._journal, self._lifecycle = queue, journal, lifecycle
        self._elsewhere, self._annexes = elsewhere, annexes
        self.sites: dict[tuple[str, str, str], Site] = {}
        """By owner, resource and set-up. One lasts while it has jobs, or anything to clear away."""

    @property
    def due(self) -> float | None:
        return min((site.due for site in self.sites.values() if site.surveyed is None), default=None)

    def restore(self) -> None:
        for job in self._elsewhere.restored("grid"):
            self._site_of(job).add(job)

    def take(self, job: Job) -> None:
        """An idle job of the grid universe."""
        if self._annexes.keeps_back(job):
            return
        try:
            Resource.parse(job.text("GridResource", self._queue.context))
        except Refused as error:
            self._lifecycle.hold(job, str(error), HoldCode.Unspecified)
            return
        site = self._site_of(job)
        site.is_hurried |= job not in site.waiting and len(site.tasks) < self._queue.settings.grid_jobs_max
        job.wait, site.waiting[job] = site.wait, None
        self._mark(site, job)

    def follow(self, job: Job) -> None:
        """One that has an attempt, and has changed."""
        assert job.attempt
        if job.attempt.stop:
            site = self._site_of(job)
            task = site.tasks[site.tag_of(job)]
            site.is_hurried |= task.stop is not job.attempt.stop
            task.stop = job.attempt.stop

    def tend(self) -> None:
        for site in self.sites.values():
            if site.surveyed is None and site.due <= self._queue.now.steady:
                site.begin_survey()
                self._queue.batch.errands.append(Survey(site, self._orders(site)))

    def surveyed(self, site: Site, found: dict[str, Sighting], trouble: Trouble | None) -> None:
        queue = self._queue
        asked = site.end_survey(queue.now.steady, queue.settings.grid_poll_max_s)
        queue.changes += 1
        site.waiting = {job: None for job in site.waiting if self._waits(site, job)}
        for tag in [tag for tag, task in site.tasks.items() if not task.is_busy and not task.is_current]:
            del site.tasks[tag]
        self._set_trouble(site, trouble)
        if not trouble:
            site.is_refusing = False
            site.litter = {tag: each for tag, each in found.items() if tag not in site.tasks}
            for tag in sorted(asked.intersection(site.tasks)):
                self._judge(site, site.tasks[tag], found.get(tag))
            self._advance(site)
        if not site.is_needed:
            self.sites = {key: each for key, each in self.sites.items() if each is not site}

    def submitted(self, site: Site, task: Task, task_id: str, trouble: Trouble | None) -> None:
        task.is_busy, task.sighting = False, None
        if task.is_current and not trouble:
            self._record(site, task.job, task_id)
            site.is_hurried = True
        elif task.is_current and trouble and trouble.hold_code is not None:
            reason = f"{site.place.resource} did not take the job: {trouble.words}"
            self._end(site, task, Failed(reason, trouble.hold_code, trouble.hold_subcode))
        elif task.is_current and trouble:
            # It may have got through. The next survey tells, and also whether the system is there at all.
            site.is_refusing = True
            self._elsewhere.note(task.job, f"{site.place.resource} has not taken it yet: {trouble.words}")
        self._advance(site)

    def collected(self, site: Site, task: Task, moves: list[Move], trouble: Trouble | None) -> None:
        job, seen, task.is_busy = task.job, task.sighting, False
        assert seen
        task.transfers += 1
        if not task.is_current:
            self._queue.batch.discards.append((site.owner, moves))
        elif trouble and trouble.hold_code is None and task.transfers < TRANSFER_TRIES_MAX:
            task.sighting = None
            self._elsewhere.note(
                job, f"its output has yet to come from {site.place.resource}: {trouble.words}"
            )
        else:
            exited = Exited(seen.code, seen.signal)
            outcome: Outcome = exited
            if trouble:
                outcome = Failed(trouble.words, HoldCode.TransferOutputError, trouble.hold_subcode, exited)
            self._elsewhere.stage(job, moves)
            self._end(site, task, outcome, Usage(*seen.cpu_s))
        self._advance(site)

    def ads(self) -> list[WireAd]:
        settings = self._queue.settings
        return [site.ad(settings.name, settings.grid_jobs_max) for site in self.sites.values()]

    def _site_of(self, job: Job) -> Site:
        """An attempt keeps to the one where it began, whatever is edited meanwhile."""
        queue, context = self._queue, self._queue.context
        if job.attempt:
            resource, setup = job.attempt.machine, ad_from_wire(job.attempt.expanded).text("BatchSetup")
        else:
            resource = " ".join(job.text("GridResource", context).split())
            setup = "\n".join(filter(None, [queue.settings.batch_setup, job.text("BatchSetup", context)]))
        key = job.cluster.owner, resource, setup
        if key not in self.sites:
            # No other site, of this access point or of another, may take our tasks for its litter.
            ours = ascii((queue.settings.home, *key)).encode()
            prefix = f"kuntur-{hashlib.blake2b(ours, digest_size=6).hexdigest()}-"
            self.sites[key] = Site(job.cluster.owner, Place(resource, setup), prefix, queue.now.steady)
        site = self.sites[key]
        if agent := job.text("SshAuthSock", context):
            site.place = site.place._replace(ssh_agent=agent)
        return site

    def _waits(self, site: Site, job: Job) -> bool:
        return job.wait is site.wait and self._queue.holds(job) and job.status == IDLE

    def _orders(self, site: Site) -> Orders:
        orders, now = Orders({}, {}, []), self._queue.now.steady
        for tag, seen in itertools.islice(site.litter.items(), ORDERS_MAX):
            orders.forget.append(tag)
            if seen.id and (seen.is_live or seen.state == "failed"):  # one that is held there is still there
                orders.kill[tag] = seen.id
        stopped = (task for task in site.tasks.values() if task.stop and task.state in ("queued", "running"))
        for task in itertools.islice(stopped, ORDERS_MAX):
            assert task.stop and task.sighting
            patience_s = task.job.number("JobMaxVacateTime", self._queue.context, VACATE_S)
            is_late = task.warned_at is not None and now > task.warned_at + patience_s
            if is_late or task.stop.signal == SIGKILL or task.state == "queued":
                orders.kill[task.tag] = task.sighting.id
            elif task.warned_at is None:
                orders.warn[task.tag], task.warned_at = task.sighting.id, now
        return orders

    def _judge(self, site: Site, task: Task, seen: Sighting | None) -> None:
        job, now, resource = task.job, self._queue.now, site.place.resource
        assert job.attempt
        was_taken = job.lookup("gridjobid") is not None
        if seen is None or (seen.state == "unsent" and was_taken):
            seen = Sighting("missing" if was_taken else "unsent")
        task.sighting = seen
        if seen.state != "missing":
            task.missing_since = None
        if seen.state != "unsent" and not was_taken:
            self._record(site, job, seen.id)
        if job.lookup("gridjobstatus") != seen.state.upper():
            self._queue.set(job, {"GridJobStatus": seen.state.upper()})
        there = f"job {seen.id} of {resource}" if seen.id else f"its job in {resource}"
        if seen.is_live:
            self._elsewhere.note(job, f"it is {there}: {seen.words or seen.state}")
            if seen.state == "running":
                self._elsewhere.run(job)
        elif job.attempt.stop:
            self._end(site, task, Evicted(job.attempt.stop.reason))
        elif seen.state == "failed":
            self._end(
                site,
                task,
                Failed(f"It ended without a result, as {there}: {seen.words}", HoldCode.Unspecified),
            )
        elif seen.state == "lost":
            self._end(site, task, Evicted(f"{there} was lost: {seen.words}"))
        elif seen.state == "missing":
            task.missing_since = task.missing_since or now.steady
            self._elsewhere.note(job, f"{there} has ended, and no result has appeared yet")
            if now.steady > task.missing_since + MISSING_S:
                self._end(site, task, Evicted(f"{there} has vanished"))

    def _record(self, site: Site, job: Job, task_id: str) -> None:
        resource, known_as = site.place.resource, f"{site.place.resource} {task_id}"
        self._queue.set(job, {"GridJobId": known_as})
        self._journal.write(job, events.grid_submitted(job.id, self._queue.now.wall, resource, known_as))
        self._elsewhere.note(job, f"it is job {task_id} of {resource}")

    def _advance(self, site: Site) -> None:
        """Start as many errands as the site may have: first for tasks that it has, then for new ones."""
        queue, room = self._queue, ERRANDS_MAX - sum(task.is_busy for task in site.tasks.values())
        if site.trouble:
            return
        wanting = ("exited",) if site.is_refusing else ("exited", "unsent")
        due = (
            task for task in site.tasks.values() if task.state in wanting and not (task.is_busy or task.stop)
        )
        tasks = list(itertools.islice(due, room))
        while site.waiting and not site.is_refusing and len(tasks) < room:
            if len(site.tasks) >= queue.settings.grid_jobs_max:
                break
            job = next(iter(site.waiting))
            del site.waiting[job]
            if self._waits(site, job) and not job.stale:
                tasks.append(self._begin(site, job))
        for task in tasks:
            task.is_busy = True
            if site.surveyed:
                site.surveyed.discard(task.tag)  # its answer may be older than this errand's
            errand = Collect if task.state == "exited" else Submit
            queue.batch.errands.append(errand(site, task, task.job.to_ad()))

    def _begin(self, site: Site, job: Job) -> Task:
        resource, setup, _ = site.place
        attempt = Attempt(resource, "", "", resource, self._queue.now.wall, 0, "grid")
        attempt.expanded = ad_to_wire({"BatchSetup": setup})
        attempt.note = f"it is being sent to {resource}"
        self._elsewhere.begin(job, attempt)
        self._queue.set(job, {"GridJobId": None, "GridJobStatus": None})
        return site.add(job)

    def _end(self, site: Site, task: Task, outcome: Outcome, used: Usage | None = None) -> None:
        del site.tasks[task.tag]
        site.litter[task.tag] = task.sighting or Sighting("unsent")
        site.sweeps, site.is_hurried = 0, True
        self._annexes.ended(task.job)
        self._elsewhere.end(task.job, outcome, used)

    def _set_trouble(self, site: Site, trouble: Trouble | None) -> None:
        if trouble == site.trouble and site.has_been_surveyed:
            return
        site.set_trouble(trouble, self._queue.now.wall)
        tasks = [task for task in site.tasks.values() if task.is_current]
        for task in tasks if trouble else ():
            task.sighting = task.sighting if task.is_busy else None
            task.warned_at = None  # the warning may not have got through
            self._elsewhere.note(task.job, site.wait.reason)
        for job in [*site.waiting, *(task.job for task in tasks)]:
            self._mark(site, job)

    def _mark(self, site: Site, job: Job) -> None:
        """Let the job's ad and log say whether its resource is available."""
        is_marked, now = job.lookup("gridresourceunavailabletime") is not None, self._queue.now.wall
        if site.has_been_surveyed and is_marked != bool(site.trouble):
            self._queue.set(job, {"GridResourceUnavailableTime": site.down_since})
            self._journal.write(job, events.grid_availability(job.id, now, site.place.resource, is_marked))
