"""Users, who submit all kinds of job and meddle with them."""

import itertools

from msgspec.structs import replace

from kuntur.ap.core.job import COMPLETED, HELD, REMOVED
from kuntur.model.errors import Unreachable
from kuntur.model.ids import JobId
from kuntur.model.states import Action, ActionResult
from kuntur.protocol.requests import Act, Changes, Edit
from kuntur.sim import sharing
from kuntur.sim.access_point import AccessPoint
from kuntur.sim.network import Network
from kuntur.sim.pool import submission_of
from kuntur.sim.referee import Referee
from kuntur.sim.world import WALL_START, Host, Process, Sleep

NAMES = ("ana", "bo")

_USUAL = "executable = /bin/work\nlog = jobs.log\nrequest_memory = 100\njob_max_vacate_time = 5"
_FILES = ("should_transfer_files = NO", "should_transfer_files = YES", "should_transfer_files = YES")
_PARALLEL = "universe = parallel\nmachine_count = 1"
# The last of each pair is the exit codes that the program picks from.
_KINDS = (
    ("", "0"),
    ("", "0"),
    ("request_cpus = 2", "0"),
    ("request_memory = 600", "0"),
    ("request_gpus = 1", "0"),
    ("executable = /bin/stubborn", "0"),
    ("executable = /bin/missing", "0"),
    ("executable = /bin/hungry", "0"),
    ("max_retries = 2", "0 1"),
    ("max_materialize = 2", "0"),
    ("max_idle = 1", "0"),
    ("+DAGManJobId = 0", "0"),
    ("universe = local", "0"),
    (_PARALLEL, "0 1"),
    (f"{_PARALLEL}\nshould_transfer_files = YES", "0"),
    (f'{_PARALLEL}\nshould_transfer_files = YES\n+ParallelShutdownPolicy = "WAIT_FOR_ALL"', "0"),
    ("universe = scheduler", "0"),
    ("checkpoint_exit_code = 85", "0 85"),
    ("checkpoint_exit_code = 85\nexecutable = /bin/stubborn", "0 85"),
    (f"deferral_time = {WALL_START + 25:.0f}\ndeferral_prep_time = 15\ndeferral_window = 100000", "0"),
    ("retry_request_memory = 300", "0"),
    ('+OtherJobRemoveRequirements = "ProcId == 1"', "0"),
    ("should_transfer_files = YES\nwhen_to_transfer_output = ON_EXIT_OR_EVICT", "0"),
    ("on_exit_hold = ExitCode != 0\nperiodic_release = true", "0 1"),
    ("periodic_hold = JobStatus == 2 && NumJobStarts == 1 && NumHolds =?= undefined", "0"),
    ("periodic_remove = JobStatus == 2 && time() - EnteredCurrentStatus > 4", "0"),
    ("leave_in_queue = true", "0"),
    ("hold = true", "0"),
    ("next_job_start_delay = 4", "0"),
    ("next_job_start_delay = 30", "0"),
    *sharing.KINDS,
    ("noop_job = $(Process) == 0", "0"),
    ("skip_if_dataflow = true", "0"),
)
KINDS_ELSEWHERE = (
    ("", "0"),
    ("", "0 1"),
    ("max_retries = 2", "0 1"),
    ("max_materialize = 2", "0"),
    ("on_exit_hold = ExitCode != 0\nperiodic_release = true", "0 1"),
    ("periodic_hold = JobStatus == 2 && NumHolds =?= undefined", "0"),
    ("periodic_remove = JobStatus == 2 && time() - EnteredCurrentStatus > 4", "0"),
    ("leave_in_queue = true", "0"),
    ("hold = true", "0"),
)
"""What a grid job or a routed one may have besides."""
_EDITS: tuple[Changes, ...] = ({"JobPrio": 5}, {"RequestMemory": 500}, {"RequestCpus": 1}, {"Color": "red"})
_ACTIONS = (*Action, Action.HOLD, Action.RELEASE, Action.RELEASE, Action.CONTINUE)


class Users(Process):
    """Those of one access point. They work from a machine of their own, so an answer to them can be lost."""

    def __init__(self, network: Network, referee: Referee, access_point: AccessPoint, lease_s: int) -> None:
        super().__init__(Host(network.world, access_point.host.name), "users")
        self._network, self._referee, self._access_point = network, referee, access_point
        self._ledger, self._lease_s = referee.ledger(access_point), lease_s
        self._submission_ids = itertools.count(1)
        self._owners: dict[int, str] = {}
        self._counts: dict[int, int] = {}
        self._tampered: set[int] = set()
        """The clusters that somebody has tried to remove whole."""

    async def submit(self, kind: tuple[str, str] | None = None, user: str | None = None) -> None:
        choose, access_point = self.world.random.choice, self._access_point
        (commands, codes), user = kind or choose(_KINDS), user or choose(NAMES)
        files = "" if "universe" in commands else choose(_FILES)
        lines = [_USUAL, f"job_lease_duration = {self._lease_s}", files, commands]
        lines += [
            f"arguments = {choose((0.01, 1, 8, 40))} {codes}",
            f"queue {4 if 'max_' in commands else 2}",
        ]
        address = access_point.address
        cluster = await self._network.insist(self, address, lambda: access_point.reserve(user))
        self.note(
            user, "submits cluster", cluster, "with", "; ".join(filter(None, lines[2:])).replace("\n", "; ")
        )
        submission = replace(
            submission_of("\n".join(lines)), id=str(next(self._submission_ids)), cluster=cluster
        )
        self._owners[cluster] = user
        for _ in range(choose((1, 1, 2))):  # a client whose answer was lost sends the same again
            count = await self._network.insist(self, address, lambda: access_point.submit(submission, user))
            self._referee.acknowledged(access_point, cluster, count)
            self._counts[cluster] = count
            await Sleep(self.world.between(0.001, 10))

    async def meddle(self, job: JobId | None = None) -> None:
        """Do one to three things to a job or its cluster, often in quick succession."""
        world, jobs = self.world, self._ledger.queue
        if job is None and jobs:
            job = world.random.choice([each for each in jobs if jobs[each].has_attempt] * 3 + list(jobs))
        for _ in range(world.random.randint(1, 3) if job else 0):
            assert job
            named = str(job.cluster) if world.chance(0.2) else str(job)
            if world.chance(0.15):
                await self._ask(job.cluster, Edit(ids=[named], changes=world.random.choice(_EDITS)))
            else:
                await self._ask(job.cluster, Act(ids=[named], action=world.random.choice(_ACTIONS)))
            await Sleep(world.between(0.0001, 5))

    async def tidy(self) -> None:
        """Let everything that waits for its owner run to its end, and remove only what never will."""
        for cluster in sorted(self._ledger.factories):
            if cluster in self._access_point.core.queue.clusters:
                await self._ask(cluster, Act(ids=[str(cluster)], action=Action.RELEASE))
        for job, seen in list(self._ledger.queue.items()):
            if seen.has_attempt:
                action = Action.CONTINUE
            elif job.cluster in self._ledger.delegated.originals:
                continue  # the router has to see to its copies
            elif seen.status == HELD:
                action = Action.REMOVE if self._cannot_start(job) else Action.RELEASE
            elif seen.status in (COMPLETED, REMOVED):
                action = Action.REMOVE if seen.status == COMPLETED else Action.FORCE_REMOVE
            else:
                continue
            await self._ask(job.cluster, Act(ids=[str(job)], action=action))

    def audit(self) -> None:
        """Every acknowledged job has ended, but for those that were removed before they were made."""
        for cluster, count in self._counts.items():
            ended = sum(job.cluster == cluster for job in self._ledger.departed)
            may_be_fewer = cluster in self._ledger.factories and cluster in self._tampered
            assert ended == count or may_be_fewer, f"{ended} of the {count} jobs of cluster {cluster} ended"

    def _cannot_start(self, job_id: JobId) -> bool:
        job = self._access_point.core.queue.find(job_id)
        return job is not None and job.lookup("cmd") == "/bin/missing"

    async def _ask(self, cluster: int, request: Act | Edit) -> None:
        access_point, delegated, (named,) = self._access_point, self._ledger.delegated, request.ids
        user = self._owners[delegated.original(JobId(cluster, 0)).cluster]
        is_removal = isinstance(request, Act) and request.action in (
            Action.REMOVE,
            Action.TRANSFER_AND_REMOVE,
        )
        if is_removal and named == str(cluster):
            self._tampered.add(cluster)

        async def serve() -> None:
            commands = access_point.core.commands
            self.note(user, "asks:", request.action if isinstance(request, Act) else request.changes, named)
            if isinstance(request, Edit):
                await access_point.change(commands.edit(request, user))
                return
            found = access_point.core.queue.clusters.get(cluster)
            if request.action in (Action.VACATE, Action.VACATE_FAST):
                delegated.vacated.add(cluster)
                # A vacated parallel job runs again even if its nodes all end before they can be told.
                if found and found.gang:
                    self._ledger.stopped.add(found.gang.leader.attempt_id)
            elif request.action is Action.FORCE_REMOVE:
                delegated.forced.add(cluster)
            acted = await access_point.change(commands.act(request, user))
            if is_removal and named != str(cluster) and acted.results[named] is ActionResult.SUCCESS:
                self._referee.removed(access_point, JobId(*map(int, named.split("."))))

        try:
            await self._network.request(self, access_point.address, serve)
        except Unreachable:
            self.note("get no answer")
