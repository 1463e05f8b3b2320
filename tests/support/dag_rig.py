"""DAGMan's core, with a queue, scripts and a nodes log that are plain lists and move only when told to."""

import itertools
import random
import textwrap
from pathlib import Path

from kuntur.dagman.core.actions import Finish, Record, Remove, RunScript, Save, StopAll, Submit
from kuntur.dagman.core.facts import Fact, What
from kuntur.dagman.core.policy import Policy
from kuntur.dagman.core.workflow import Workflow
from kuntur.dagman.language import read_dag


class DagRig:
    def __init__(self, folder: Path, text: str, sizes=None, **policy):
        (folder / "rig.dag").write_text(textwrap.dedent(text))
        self._folder, self._policy, self._sizes = folder, Policy(**policy), sizes or {}
        self._clusters = itertools.count(1)
        self.log, self.submitted, self.saved, self.refusing = [], [], [], set()
        self.queue = {}  # node -> its order, cluster and procs
        self.now, self.finish = 0.0, None
        self.restart()

    def restart(self):
        """Kill DAGMan and its scripts, and recover."""
        self.workflow = Workflow(read_dag(["rig.dag"], str(self._folder)), self._policy, 7)
        self.scripts, self.finish = {}, None
        for fact in self.log:
            self.workflow.learn(fact)
        self.workflow.recovered()
        self._read = len(self.log)
        self.settle()

    def settle(self):
        while True:
            for fact in self.log[self._read :]:
                self.workflow.learn(fact)
            self._read = len(self.log)
            if not (actions := self.workflow.decide(self.now)):
                return
            for action in actions:
                self._act(action)

    def _act(self, action):
        match action:
            case Submit(node) if node.name in self.refusing:
                self.workflow.submit_refused(node, "no such file", self.now)
            case Submit(node, retry):
                assert (node.name, retry) not in self.submitted
                self.submitted.append((node.name, retry))
                cluster, procs = next(self._clusters), list(range(self._sizes.get(node.name, 1)))
                self.queue[node.name] = action, cluster, procs
                self.log += [Fact(What.SUBMITTED, node.name, cluster, proc) for proc in procs]
            case RunScript(node, script):
                self.scripts[script.when.value, node.name] = action
            case Record(fact):
                self.log.append(fact)
            case Remove(cluster):
                self._remove([name for name, entry in self.queue.items() if entry[1] == cluster])
            case StopAll():
                self.scripts.clear()
                self._remove(list(self.queue))
            case Save(path):
                self.saved.append((path, self.in_state("DONE")))
            case Finish():
                self.finish = action

    def _remove(self, names):
        for name in names:
            _, cluster, procs = self.queue.pop(name)
            self.log += [Fact(What.REMOVED, "", cluster, proc) for proc in procs]

    def tell(self, name, what, proc=0, code=0, settle=True):
        _, cluster, procs = self.queue[name]
        self.log.append(Fact(what, "", cluster, proc, code=code))
        if what in (What.ENDED, What.REMOVED):
            procs.remove(proc)
            if not procs:
                del self.queue[name]
        if settle:
            self.settle()

    def end(self, name, code=0, proc=0):
        self.tell(name, What.ENDED, proc, code)

    def end_script(self, when, name, code=0):
        """Returns its arguments."""
        node, script, words = self.scripts.pop((when, name))
        self.workflow.script_ended(node, script, code, self.now)
        self.settle()
        return " ".join(words[1:])

    def wait(self, seconds):
        self.now += seconds
        self.settle()

    def in_state(self, state):
        return " ".join(each.node.name for each in self.workflow.progress if each.state.name == state)


class RandomDag:
    """Each node fails its first few tries, in its PRE script, its job or its POST script."""

    def __init__(self, seed: int, size: int):
        pick = random.Random(seed)
        self.names = [f"n{number}" for number in range(size)]
        self.parents = {name: set() for name in self.names}
        self.failing_tries = {name: pick.choice([0] * 6 + [1, 1, 2]) for name in self.names}
        self.retries = {name: pick.choice([0, 1, 2, 2, 2, 2]) for name in self.names}
        self.fails_in = {name: pick.choice(["PRE", "JOB", "JOB", "POST"]) for name in self.names}
        self.lines = [f"MAXJOBS few {pick.randint(1, 2)}"]
        for name in self.names:
            self.lines += [f"JOB {name} node.sub", f"RETRY {name} {self.retries[name]}"]
            self.lines += [f"CATEGORY {name} few"] * (pick.random() < 0.3)
            self.lines.append(f'VARS {name} failing="{self.failing("JOB", name)}"')
            if (when := self.fails_in[name]) != "JOB":
                self.lines.append(f"SCRIPT {when} {name} /usr/bin/test $RETRY -ge {self.failing(when, name)}")
        for _ in range(size):
            cut = pick.randrange(1, size)
            above, below = (
                pick.sample(part, min(pick.randint(1, 2), len(part)))
                for part in (self.names[:cut], self.names[cut:])
            )
            self.lines.append(f"PARENT {' '.join(above)} CHILD {' '.join(below)}")
            for name in below:
                self.parents[name].update(above)

    def failing(self, part, name):
        return self.failing_tries[name] if self.fails_in[name] == part else 0

    def expected(self):
        """The nodes that end done, and every try that gets as far as a job."""
        done, tries = [], []
        for name in self.names:
            if self.parents[name] <= set(done):
                last = min(self.failing_tries[name], self.retries[name])
                tries += [(name, retry) for retry in range(self.failing("PRE", name), last + 1)]
                done += [name] * (self.failing_tries[name] <= self.retries[name])
        return done, tries
