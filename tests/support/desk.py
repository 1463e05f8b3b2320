"""An access point's core on a real store, with the test playing its execution point and its clock."""

import itertools
import re
from random import Random

from kuntur.ap.core.access_point import AccessPointCore
from kuntur.ap.settings import read_settings
from kuntur.ap.store import Store
from kuntur.classad import ad_to_wire, evaluate, parse_stored, to_wire
from kuntur.config import load
from kuntur.model.clock import Now
from kuntur.model.ids import JobId
from kuntur.model.states import Action, Phase
from kuntur.protocol import claims, requests
from kuntur.submit import Checks, Description, Site, Submission
from kuntur.submit.files import UnseenFiles

MANAGER_LINK = 1000
JOB = {"JobUniverse": "5", "Requirements": "true", "UserLog": '"/log"', "RequestCpus": "1"}
SLOT = {"Name": '"slot1@ep"', "Requirements": "true", "MachineResources": '"Cpus Memory"', "Cpus": "1"}


def wire(attributes):
    """Values are ClassAd text, or Python numbers."""
    return ad_to_wire({name: parse_stored(str(text)) for name, text in attributes.items()})


def finish(slices):
    try:
        while True:
            next(slices)
    except StopIteration as done:
        return done.value


class Desk:
    def __init__(self, folder, config="", **settings):
        self._config_file = folder / "desk.config"
        self._environ = {"CONDOR_CONFIG": str(self._config_file), "_CONDOR_UID_DOMAIN": "lab"}
        self._environ |= {f"_CONDOR_{name}": str(value) for name, value in settings.items()}
        self._configure(config)
        self.store = Store(str(folder / "queue.db"))
        self.now = Now(1_800_000_000.0, 100.0)
        self.log = ""
        self.sent, self.deliveries, self.discards, self.mails = [], [], [], []
        self.link, self.warnings = 0, []
        self._numbers = itertools.count(1)
        self.restart()

    def _configure(self, text):
        self._config_file.write_text(text)
        self.config = load("SCHEDD", environ=self._environ)
        self.settings = read_settings(self.config)

    def reconfigure(self, text):
        self._configure(text)
        self.core.reconfigure(self.settings)
        self.settle()

    def restart(self):
        """What was not committed is lost."""
        self.core = AccessPointCore(self.settings, self.store.load(), self.now, Random(0))
        self.core.demand.set_link(MANAGER_LINK)
        self.settle()

    def settle(self):
        while True:
            batch = self.core.at(self.now).take_batch()
            chunks = self.store.commit(batch.writes, {}, [])
            self.log += "".join(chunk.text.decode() for chunk in chunks if chunk.log == "/log")
            self.sent += [message for _, message in batch.sends]
            self.deliveries += batch.deliveries
            self.discards += [move for _, moves in batch.discards for move in moves]
            self.mails += batch.mails
            self.core.check()
            due = self.core.next_batch_at()
            if due is None or due > self.now.steady:
                return

    def wait(self, seconds):
        end = self.now.steady + seconds
        while self.now.steady < end:
            step = min(self.core.next_batch_at() or end, end) - self.now.steady
            self.now = Now(self.now.wall + step, self.now.steady + step)
            self.settle()

    def submit(self, count=1, user="ann", jobs=None, factory=None, **attributes):
        cluster = self.core.submissions.reserve(user)
        own = [] if factory else [wire(job) for job in jobs or [{}] * count]
        submission = requests.Submission(
            id=f"s{cluster}", cluster=cluster, ad=wire(JOB | attributes), jobs=own, factory=factory
        )
        self.warnings = finish(self.core.submissions.submit(submission, user)).warnings
        self.settle()
        return cluster

    def submit_file(self, *lines, user="ann"):
        """What condor_submit would send for these lines, after an executable and the log."""
        site = Site.here(self.config, self.settings.submit_commands)._replace(user=user, directory="/")
        files, submissions = Checks(UnseenFiles()), self.core.submissions
        made = Submission(Description(site), self.config, files, lambda: submissions.reserve(user))
        made.read("\n".join(["executable = /bin/true", "log = /log", *lines]), "job.sub")
        first, *further = (
            {
                "cluster": each.number,
                "ad": ad_to_wire(each.ad),
                "jobs": [{k: v if v is None else to_wire(v) for k, v in job.items()} for job in each.jobs],
                "factory": each.factory,
            }
            for each in made.clusters
        )
        further = [requests.NewCluster(**each) for each in further]
        submission = requests.Submission(id=f"s{first['cluster']}", further=further, **first)
        try:
            self.warnings = finish(submissions.submit(submission, user)).warnings
        finally:
            self.settle()
        return first["cluster"]

    def act(self, action, *ids, user="ann", constraint=None):
        act = requests.Act(action=Action(action), ids=list(ids), constraint=constraint)
        acted = finish(self.core.commands.act(act, user))
        self.settle()
        return acted

    def edit(self, selector, user="ann", **changes):
        edit = requests.Edit(
            ids=[selector], changes={k: to_wire(parse_stored(str(v))) for k, v in changes.items()}
        )
        count = finish(self.core.commands.edit(edit, user))
        self.settle()
        return count

    def tell(self, *messages):
        for message in messages:
            self.core.attempts.receive(self.link, "ep", message)
        self.settle()

    def attach(self, held=(), reports=(), local=False):
        self.link = next(self._numbers)
        home = self.settings.home if local else "elsewhere"
        self.tell(claims.Attach(home=home, machine={}, claims=list(held), reports=list(reports), local=local))

    def unlink(self):
        self.core.attempts.unlink(self.link)
        self.link = 0
        self.settle()

    def offer(self, submitter="ann@lab", worklife_s=None, **slot):
        if not self.link:
            self.attach()
        number = next(self._numbers)
        claim = claims.Claim(f"c{number}", "secret", submitter, wire(SLOT | slot), number, worklife_s)
        self.tell(claim)
        return claim

    def messages(self, kind):
        return [message for message in self.sent if isinstance(message, kind)]

    @property
    def runs(self):
        return [str(run.attempt) for run in self.messages(claims.Run)]

    def report(self, outcome=None, phase=Phase.EXECUTING, run=-1):
        """About the latest attempt, which has started."""
        return claims.Report(self.messages(claims.Run)[run].attempt, phase, self.now.wall, outcome=outcome)

    def start(self, run=-1):
        self.tell(self.report(run=run))

    def end(self, outcome=None, run=-1):
        self.tell(self.report(outcome or claims.Exited(0), run=run))

    def job(self, text="1.0"):
        return self.core.queue.find(JobId(*map(int, text.split("."))))

    def show(self, *names, job="1.0"):
        values = [evaluate(self.job(job), name, None, self.core.queue.context) for name in names]
        return values[0] if len(values) == 1 else tuple(values)

    def events(self, job="1.0"):
        cluster, proc = job.split(".")
        proc = "-01" if proc == "-1" else proc.zfill(3)
        return [int(number) for number in re.findall(rf"(?m)^(\d+) \({cluster.zfill(3)}\.{proc}\.", self.log)]
