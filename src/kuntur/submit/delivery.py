"""Handing finished clusters to the access point, in a way that can be undone."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from kuntur.classad import Ad
from kuntur.submit.errors import SubmitError
from kuntur.submit.files import missing_folders
from kuntur.submit.maker import Changes

if TYPE_CHECKING:
    from kuntur.client import AccessPoint
    from kuntur.client.access_point import NewCluster


class Cluster:
    def __init__(self, number: int, ad: Ad) -> None:
        self.number = number
        self.ad = ad  # the first job's, less ProcId
        self.jobs: list[Changes] = []  # empty if there is a factory
        self.factory: dict[str, Any] | None = None
        self.count = 0

    def to_queue(self) -> NewCluster:
        from kuntur.client.access_point import NewCluster

        return NewCluster(self.number, self.ad, self.jobs, self.factory)

    def job_ads(self) -> Iterator[Ad]:
        for proc, changes in enumerate(self.jobs):
            whole = Ad(self.ad.items())
            for name, value in {**changes, "ProcId": proc}.items():
                if value is None:
                    del whole[name]
                else:
                    whole[name] = value
            yield whole


class Delivery:
    def __init__(self, access_point: AccessPoint) -> None:
        self._access_point = access_point
        self._created: list[str] = []
        self._sent: list[int] = []

    def prepare(self, folders: Mapping[str, bool], logs: Iterable[str]) -> None:
        """Create the folders, of which some must succeed, and prove that the logs in those can be opened."""
        for folder, is_required in folders.items():
            try:
                self._create(folder)
            except OSError as error:
                if is_required:
                    raise SubmitError(f"cannot create the folder {folder}: {error.strerror}") from None
        for log in logs:
            if folders.get(os.path.dirname(log)):
                self._open(log)

    def submit(self, clusters: list[Cluster]) -> list[str]:
        first, *further = (each.to_queue() for each in clusters)
        submitted = self._access_point.submit(*first, further=further)
        self._sent = [cluster.number for cluster in clusters]
        return submitted.warnings

    def spool(self) -> None:
        from kuntur.client.spool import spool

        for number in self._sent:
            spool(self._access_point, number)

    def withdraw(self) -> None:
        if self._sent:
            from kuntur.client import Selection
            from kuntur.model.states import Action

            selection = Selection([str(number) for number in self._sent])
            self._access_point.act(Action.REMOVE, selection, "the rest of its submission failed")
            return  # the AP is writing of these jobs to their logs
        for path in reversed(self._created):
            if os.path.isdir(path) and not os.listdir(path):
                os.rmdir(path)
            elif os.path.isfile(path) and not os.path.getsize(path):
                os.remove(path)

    def _create(self, folder: str) -> None:
        for missing in missing_folders(folder):
            try:
                os.mkdir(missing)
            except FileExistsError:  # another submission was quicker, or it is new/..
                continue
            self._created.append(missing)

    def _open(self, log: str) -> None:
        is_new = not os.path.lexists(log)
        try:
            os.close(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o664))
        except OSError as error:
            raise SubmitError(
                f"cannot write the log {log}: {error.strerror}; put it in another folder"
            ) from None
        if is_new:
            self._created.append(log)
