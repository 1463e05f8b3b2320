"""Telling a job's owner what happened to it: event logs and mail."""

import posixpath
from typing import NamedTuple

from kuntur.ap.core.batch import Mail, users_log
from kuntur.ap.core.job import Job
from kuntur.ap.core.queue import Queue
from kuntur.classad import ERROR, UNDEFINED, evaluate, to_stored, unparse
from kuntur.classad.limits import BRIEF_STEPS_MAX
from kuntur.config.lines import split_words
from kuntur.eventlog import Event, Format, Style, events, render
from kuntur.model.pacing import Tab

NEVER, ALWAYS, ON_COMPLETION, ON_ERROR, ON_START = range(5)  # JobNotification

_LOG_KEYS = frozenset(
    (
        "userlog",
        "userlogusexml",
        "iwd",
        "submit_iwd",
        "dagmannodeslog",
        "dagmannodesmask",
        "jobadinformationattrs",
    )
)


class Log(NamedTuple):
    name: str
    style: Style
    information: tuple[str, ...] = ()
    """Attributes to report after each event."""
    only: frozenset[str] = frozenset()
    """The numbers of the events that it takes, if not all."""


class Journal:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue

    @property
    def host(self) -> str:
        return f"<{self._queue.settings.host}>"

    def write(self, job: Job, event: Event, into: dict[str, list[str]] | None = None) -> None:
        """Add an event to each of the job's logs, in the transaction of its cause."""
        texts = self._queue.batch.writes.events if into is None else into
        for log in self.logs(job):
            if log.only and str(int(event.type)) not in log.only:
                continue
            text = render(event, log.style)
            if log.information:
                with Tab(context := self._queue.context, BRIEF_STEPS_MAX):
                    values = {name: evaluate(job, name, None, context) for name in log.information}
                known = {
                    name: to_stored(v) for name, v in values.items() if v is not UNDEFINED and v is not ERROR
                }
                text += render(events.job_ad_information(event, known), log.style)
            texts.setdefault(log.name, []).append(text)

    def submitted(
        self, job: Job, warnings: tuple[str, ...], into: dict[str, list[str]] | None = None
    ) -> None:
        if self.logs(job):
            notes = self.notes(job)
            event = events.submitted(
                job.id, self._queue.now.wall, self.host, warnings="; ".join(warnings), **notes
            )
            self.write(job, event, into)

    def notes(self, job: Job) -> dict[str, str]:
        names = {"dag_node": "DAGNodeName", "notes": "SubmitEventNotes", "user_notes": "SubmitEventUserNotes"}
        return {field: job.text(name, self._queue.context) for field, name in names.items()}

    def logs(self, job: Job) -> list[Log]:
        if job.proc and job.cluster.gang:  # its leader speaks for it
            return []
        if not _LOG_KEYS.isdisjoint(job.own):
            return self._find_logs(job)
        logs: list[Log] | None = job.cluster.memo.get("logs")
        if logs is None:
            logs = job.cluster.memo["logs"] = self._find_logs(job)
        return logs

    def _find_logs(self, job: Job) -> list[Log]:
        settings, context = self._queue.settings, self._queue.context
        folder = job.text("SUBMIT_Iwd", context) or job.text("Iwd", context)
        information = tuple(split_words(job.text("JobAdInformationAttrs", context)))
        logs = {}
        if name := job.text("DAGManNodesLog", context):
            only = frozenset(split_words(job.text("DAGManNodesMask", context)))
            path = posixpath.join(folder, name)
            logs[path] = Log(path, settings.log_style._replace(format=Format.TEXT), information, only)
        if name := job.text("UserLog", context):
            style = settings.log_style
            if job.lookup("userlogusexml") is not None:
                chosen = {1: Format.XML, 2: Format.JSON}.get(
                    job.integer("UserLogUseXML", context), Format.TEXT
                )
                style = style._replace(format=chosen)
            path = posixpath.join(folder, name)
            logs[path] = Log(path, style, information)
        logs = {path: log for path, log in logs.items() if path != "/dev/null" and "\0" not in path}
        if settings.is_shared:
            named = {users_log(job.cluster.owner, path): log for path, log in logs.items()}
            logs = {name: log._replace(name=name) for name, log in named.items()}
        if path := settings.global_log:
            logs[path] = Log(path, settings.global_log_style, settings.global_log_attrs)
        return list(logs.values())

    def mail(self, job: Job, occasions: tuple[int, ...], news: str) -> None:
        """Tell the owner, if the job's JobNotification is one of `occasions`."""
        settings, context = self._queue.settings, self._queue.context
        if job.integer("JobNotification", context) not in occasions:
            return
        command = f"{job.text('Cmd', context)} {job.text('Arguments', context) or job.text('Args', context)}"
        lines = [f"Job {job.id} on {settings.name} {news}", "", f"    {command.strip()}", ""]
        lines += [
            f"{name} = {unparse(value)}"
            for name in split_words(job.text("EmailAttributes", context))
            if (value := job.lookup(name.lower())) is not None
        ]
        for to in split_words(job.text("NotifyUser", context)) or [job.cluster.owner]:
            address = to if "@" in to else f"{to}@{settings.email_domain}"
            self._queue.batch.mails.append(Mail(address, f"[Kuntur] Job {job.id}", "\n".join(lines) + "\n"))
