"""Running one job on a real pool, and seeing how it went."""

import itertools
import textwrap

from support.waiting import wait_until

_numbers = itertools.count()


class Job:
    """`body` is a shell script. Without one, `lines` name the executable."""

    def __init__(self, pool, body, *lines, streams=True):
        self.pool, self.name = pool, f"job{next(_numbers)}"
        given = [f"log = {self.name}.log"]
        if streams:
            given += [f"output = {self.name}.out", f"error = {self.name}.err"]
        if body:
            pool.script(f"{self.name}.sh", body)
            given.append(f"executable = {self.name}.sh")
        self.id = pool.submit("\n".join([*given, *map(textwrap.dedent, lines), "queue"]))

    def text(self, ending):
        path = self.pool.folder / f"{self.name}.{ending}"
        return path.read_text() if path.exists() else ""

    @property
    def events(self):
        return self.pool.events(f"{self.name}.log")

    def show(self, *attributes):
        return self.pool.output("condor_q", self.id, "-af", *attributes)

    def _ending(self):
        wait_until(
            lambda: {5, 12} & set(self.events), 120, lambda: self.text("log") + self.show("PhaseReason")
        )
        return self.events[-1]

    def output(self):
        """What it printed, once it has ended."""
        assert self._ending() == 5, self.text("log")
        return self.text("out").strip() or self.text("err").strip()

    def hold(self):
        """The code, the subcode and the reason, once it is held. It is then removed."""
        assert self._ending() == 12, self.text("log") + self.text("err")
        held = self.show("HoldReasonCode", "HoldReasonSubCode", "HoldReason")
        self.remove()
        return held

    def remove(self):
        self.pool.run("condor_rm", self.id)
        wait_until(lambda: 9 in self.events)
