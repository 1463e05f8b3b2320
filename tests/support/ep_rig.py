"""An execution point's core on a virtual clock, with a model of the keeper's table beside it."""

import itertools
import random
import textwrap

from kuntur.classad import ad_from_wire, ad_to_wire, parse
from kuntur.config import load
from kuntur.ep.configuring import read_terms
from kuntur.ep.core import actions, events
from kuntur.ep.core.launch import Launch
from kuntur.ep.core.point import ExecutionPoint
from kuntur.ep.inventory import Inventories
from kuntur.keeper import messages as keeper
from kuntur.model.clock import Now
from kuntur.model.ids import AttemptId
from kuntur.protocol import claims
from kuntur.protocol.matching import Match, Slots

AP = "/sockets/ap"
EPOCH = 1_800_000_000.0
LAUNCH = Launch("/bin/work", "/iwd", "/dev/null", "/iwd/out", "/iwd/err", False, {"TMPDIR": "/scratch"})
JOB = {"Requirements": True, "RequestCpus": 1, "RequestMemory": 100, "RequestDisk": 10, "JobUniverse": 5}
MACHINE = "NUM_CPUS = 4\nMEMORY = 4096\nDAEMON_SOCKET_DIR = /sockets\n"


def config_of(folder, text):
    path = folder / "ep.config"
    path.write_text(MACHINE + textwrap.dedent(text) + "\n")
    return load("STARTD", environ={"CONDOR_CONFIG": str(path)})


def terms_of(folder, text, local=False):
    config = config_of(folder, text)
    return read_terms(config, "host", local, 1 << 20, {}, Inventories().take(config))


def wire(attributes):
    """A value that starts with = is an expression."""
    return ad_to_wire(
        {
            name: parse(value[1:]) if isinstance(value, str) and value.startswith("=") else value
            for name, value in attributes.items()
        }
    )


class Rig:
    """Audits the core after every event, and keeps what the other roles would know."""

    def __init__(self, folder, config="", local=False):
        self.folder, self.local = folder, local
        self.terms = terms_of(folder, config, local)
        self.steady = 1000.0
        self.entries = {}
        self.reports = {}
        self.actions = []
        self._numbers = itertools.count(1)
        self.restart()

    @property
    def now(self):
        return Now(EPOCH + self.steady, self.steady)

    def restart(self, link=True):
        self.core = ExecutionPoint(self.terms, random.Random(next(self._numbers)), self.now)
        self.machine, self.wire_slots, self.claims, self.sandboxes = {}, {}, {}, set()
        self.list_keeper()
        self.send(events.ManagerLinked())
        if link:
            self.send(events.Linked(AP))

    def list_keeper(self):
        self.send(events.KeeperSaid([keeper.Listing(list(self.entries.values()), 1)]))

    def reconfigure(self, config):
        self.terms = terms_of(self.folder, config, self.local)
        self.send(events.Configured(self.terms))

    def send(self, event):
        done = self.core.handle(event, self.now)
        self.core.check()
        for action in done:
            self._note(action)
        self.actions += done
        return done

    def _note(self, action):
        match action:
            case Slots():
                self.machine = action.machine or self.machine
                self.wire_slots |= action.changed
                for name in action.gone:
                    self.wire_slots.pop(name, None)
            case actions.Tell():
                self._hear(action.message)
            case actions.OpenSandbox():
                assert action.key not in self.sandboxes
                self.sandboxes.add(action.key)
            case actions.RemoveSandbox():
                self.sandboxes.remove(action.key)
            case actions.SandboxOrder():
                assert action.key in self.sandboxes
            case keeper.Spawn():
                assert action.key not in self.entries or self.entries[action.key].ended
                self.entries[action.key] = keeper.Entry(action.key, action.note, None, None, False, False)
            case keeper.Forget():
                self.entries.pop(action.key, None)
            case keeper.Message() if entry := self.entries.get(getattr(action, "key", None)):
                entry.note = getattr(action, "note", entry.note)
                entry.stopping |= isinstance(action, keeper.Stop)
                if not isinstance(action, keeper.SetNote):
                    entry.suspended = isinstance(action, keeper.Suspend)

    def _hear(self, message):
        match message:
            case claims.Attach():
                self.claims = {claim.id: claim for claim in message.claims}
                self.reports = {report.attempt: report for report in message.reports}
            case claims.Claim():
                self.claims[message.id] = message
            case claims.ClaimClosed():
                self.claims.pop(message.claim, None)
            case claims.Report():
                self.reports[message.attempt] = message

    def take(self, kind):
        """The actions, or the messages to the access point, of one kind since it was last asked for."""
        unwrapped = [
            action.message if isinstance(action, actions.Tell) else action for action in self.actions
        ]
        self.actions = [each for each in unwrapped if not isinstance(each, kind)]
        return [each for each in unwrapped if isinstance(each, kind)]

    def wait(self, seconds):
        """Ticks come only when the core asks for them."""
        end = self.steady + seconds
        while self.core.due <= end:
            self.steady = max(self.steady, self.core.due) + 0.001
            self.send(events.Tick())
        self.steady = max(self.steady, end)

    def slots(self, *names):
        machine = ad_from_wire(self.machine)
        ads = {name.partition("@")[0]: ad_from_wire(ad, machine) for name, ad in self.wire_slots.items()}
        return {slot: tuple(ad.evaluate(name) for name in names) for slot, ad in ads.items()}

    def match(self, slot="slot1", address=AP, **job):
        """The id of the claim, if one was granted and offered."""
        number = next(self._numbers)
        self.send(events.Matched([Match(number, f"{slot}@host", "ap", address, "ana@lab", wire(JOB | job))]))
        return next((claim.id for claim in self.claims.values() if claim.match == number), None)

    def say(self, *messages):
        return self.send(events.Heard(AP, list(messages)))

    def order(self, claim=None, lease_s=None, **job):
        attempt = AttemptId(next(self._numbers), 0, 1)
        claim = claim or (claims.LOCAL_CLAIM if self.local else self.match())
        self.say(claims.Cluster(attempt.cluster, wire(JOB | job)), claims.Run(attempt, claim, {}, lease_s))
        return attempt

    def prepare(self, attempt, transfers=False):
        self.send(events.Prepared(key(attempt), LAUNCH, "/scratch", transfers, b"state"))

    def start(self, attempt):
        entry = self.entries[key(attempt)]
        entry.started = keeper.Started(entry.key, 99, self.now.wall)
        self.send(events.KeeperSaid([entry.started]))

    def run(self, claim=None, transfers=False, **job):
        attempt = self.order(claim, **job)
        self.prepare(attempt, transfers)
        self.start(attempt)
        return attempt

    def exit(self, attempt, code=0, cause=keeper.Cause.OWN, cpu_s=0.0, heard=True):
        entry = self.entries[key(attempt)]
        entry.ended = keeper.Exited(entry.key, code, None, False, cause, keeper.Usage(cpu_s), self.now.wall)
        if heard:
            self.send(events.KeeperSaid([entry.ended]))

    def measure(self, attempt, **usage):
        self.send(events.KeeperSaid([keeper.Measured({key(attempt): keeper.Usage(**usage)})]))

    def renew(self):
        self.say(*(claims.Renewed(renew.stamp) for renew in self.take(claims.Renew)))

    def outcome(self, attempt):
        return self.reports[attempt].outcome


def key(attempt):
    return f"{attempt}@{AP}"
