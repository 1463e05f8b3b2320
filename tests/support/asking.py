"""Asking why, of a real pool or of an access point's core."""

import asyncio

from kuntur.ap.standing import standing_of
from kuntur.cli.why import render_group
from kuntur.client import AccessPoint, CentralManager
from kuntur.client.why import Group, explain, phases
from kuntur.client.why.case import Case, Standing
from kuntur.config import load
from support.pool import Pool
from support.waiting import wait_until


class AskedPool(Pool):
    """A pool that the tests of one file share."""

    def __init__(self, folder, config=""):
        super().__init__(folder, config)
        self.config = load(environ=self.environ)

    def job(self, *lines, queue="queue"):
        """A job that sleeps, unless the lines say otherwise. Returns its cluster."""
        return self.submit("\n".join(["executable = /bin/sleep", "arguments = 600", *lines, queue]))

    def shell(self, script, *lines, queue="queue"):
        return self.submit(
            "\n".join([f"shell = {script}", "error = err.$(Cluster).$(Process)", *lines, queue])
        )

    def groups(self, job):
        return explain(AccessPoint(self.config), CentralManager(self.config), str(job)).groups

    def said(self, job, cause):
        """What `kuntur job why` prints, once that is the cause."""

        def found():
            return next((group for group in self.groups(job) if group.answer.cause == cause), None)

        self.last = wait_until(found, 60, lambda: self.groups(job))
        return render_group(self.last)

    def follow_advice(self):
        """Run the first command of the last answer, as its reader would."""
        self.run("sh", "-ec", self.last.answer.fixes[0].command)

    def clear(self):
        self.run("condor_rm", "-all", status=None)
        wait_until(lambda: not AccessPoint(self.config).summarize())


def said_at(desk, cause, transfer_place=None):
    """What would be printed of the job 1.0."""
    job = desk.job()
    standing = asyncio.run(standing_of(desk.core.queue, job.id, lambda _: transfer_place))
    answer = phases.answer(Case(job.to_ad(), desk.now.wall, [0], standing=Standing(**standing)))
    assert answer.cause == cause
    return render_group(Group(1, [0], answer))


class Scenes(dict):
    """By cause: a function that puts a job into it and checks what is said."""

    def of(self, *causes):
        def register(scene):
            self.update(dict.fromkeys(causes, scene))
            return scene

        return register
