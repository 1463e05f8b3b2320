"""A pool of real cores on the simulator's clock, for trying policies of sharing."""

from collections import Counter

from msgspec.structs import replace

from kuntur.cm.settings import read_settings
from kuntur.protocol.accounts import Edit, WaitQuery
from kuntur.protocol.requests import Act
from kuntur.sim.network import Network
from kuntur.sim.observer import Observer
from kuntur.sim.pool import Pool, bare_config, submission_of
from kuntur.sim.world import World

QUIET = "POLLING_INTERVAL = 100000\nSTARTER_UPDATE_INTERVAL = 100000\n"


class Site(Observer):
    """Each machine is its configuration, or a number of cores. Jobs are told apart by their Label."""

    checks_cores = True

    def __init__(self, manager="", *machines):
        self.world = World(0)
        self.pool = Pool(Network(self.world), self)
        self.manager = self.pool.add_manager("hub", manager)
        self.access_point = self.pool.add_access_point("ap")
        self.machines = [self.add_machine(each) for each in machines]
        self.starts = []
        """The label, the time and the slot of each."""
        self.evicted = []
        self.claims = set()
        self._running = {}
        self.wait(1)

    def add_machine(self, text):
        text = f"NUM_CPUS = {text}" if isinstance(text, int) else text
        return self.pool.add_machine(f"wn{len(self.pool.machines)}", f"{QUIET}MEMORY = 65536\n{text}")

    def wait(self, seconds):
        self.world.run_until(self.world.time + seconds, self.world.steps + 200_000)

    def submit(self, user, count, *lines, seconds=1e6, label=None):
        """`user` may be group.user."""
        lines = [f'+AccountingGroup = "{user}"', f'+Label = "{label or user}"', *lines, f"queue {count}"]
        text = f"executable = /bin/work\narguments = {seconds} 0\nshould_transfer_files = NO\n" + "\n".join(
            lines
        )
        submissions = self.access_point.ready().submissions
        cluster = submissions.reserve("ann")
        list(submissions.submit(replace(submission_of(text), id=str(cluster), cluster=cluster), "ann"))
        self.wait(0.5)
        return cluster

    def remove(self, job):
        list(self.access_point.ready().commands.act(Act(ids=[str(job)], action="remove"), "ann"))
        self.wait(3)

    def edit(self, change, user, value=None, **more):
        self.manager.edit(Edit(change=change, submitter=f"{user}@sim", value=value, **more))
        self.wait(0.5)

    def reconfigure(self, text):
        self.manager.reconfigure(read_settings(bare_config("COLLECTOR", "hub", text)))
        self.wait(0.5)

    def restart(self, process, after_s=0.1):
        process.kill()
        self.wait(after_s)
        process.start()

    @property
    def running(self):
        return Counter(self._running.values())

    def started(self, label):
        return [at for each, at, _ in self.starts if each == label]

    def why(self, user):
        return next(self.manager.core.waits(WaitQuery(submitter=f"{user}@sim")))

    def told(self, cluster):
        """What the access point says of the cluster's last job."""
        return list(self.access_point.core.queue.clusters[cluster].jobs.values())[-1].lookup("phasereason")

    def account(self, name):
        ads = self.manager.core.ads(self.manager.host.now(), ["accounting"])
        return next(ad for ad in ads if ad["MyType"] == "Accounting" and ad["Name"] in (name, f"{name}@sim"))

    def spawned(self, sandbox):
        self._running[sandbox] = label = sandbox.job.text("Label")
        self.claims.add(sandbox.slot.text("PublicClaimId"))
        self.starts.append((label, self.world.time, sandbox.slot.text("Name")))

    def exited(self, sandbox, code):
        label = self._running.pop(sandbox)
        if code is None:
            self.evicted.append(label)
