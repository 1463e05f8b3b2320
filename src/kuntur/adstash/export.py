"""One round: reading each history on from its cursor, and storing what is new."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from typing import NamedTuple, Protocol
from urllib.parse import urlencode

from kuntur.adstash.checkpoint import Checkpoint, rename_synced
from kuntur.adstash.documents import Document, document_of
from kuntur.adstash.json_files import JsonFiles
from kuntur.adstash.search_engine import SearchEngine
from kuntur.adstash.settings import Settings
from kuntur.classad import ad_from_wire
from kuntur.client import CentralManager
from kuntur.client.machines import role_at
from kuntur.config import Config
from kuntur.eventlog.history_records import read_records
from kuntur.model.errors import KunturError
from kuntur.model.secrets import without_secrets

_ROLES = {"schedd": "ap", "epoch": "ap", "startd": "ep"}


class Sink(Protocol):
    def put(self, documents: list[Document]) -> tuple[str, str] | None:
        """Either store them so that doing it twice is harmless, or return the rename that will show them."""


class Source(NamedTuple):
    kind: str
    name: str
    pool: str
    """Empty for ours."""

    def __str__(self) -> str:
        return f"the {self.kind} history of {self.name}"


class Round:
    def __init__(self, config: Config, settings: Settings) -> None:
        self._config, self._settings = config, settings
        self.counts: dict[str, int] = {}
        self.troubles: list[str] = []
        """What could not be exported. The next round takes it up where this one left it."""
        self.stopping = threading.Event()

    def run(self) -> None:
        try:
            with closing(Checkpoint(self._settings.checkpoint_file)) as checkpoint:
                sink = self._sink(checkpoint)
                if self._settings.ad_file:
                    self._export_file(sink)
                    return
                with ThreadPoolExecutor(self._settings.threads) as threads:
                    try:
                        list(threads.map(lambda each: self._export(each, sink, checkpoint), self._sources()))
                    finally:
                        self.stopping.set()
        except (KunturError, OSError) as error:
            self.troubles.append(str(error))

    def _sink(self, checkpoint: Checkpoint) -> Sink | None:
        if self._settings.interface == "jsonfile":
            return JsonFiles(self._settings.json_folder, checkpoint.path)
        return None if self._settings.interface == "null" else SearchEngine(self._settings.engine)

    def _sources(self) -> Iterator[Source]:
        for kind in self._settings.kinds:
            wanted, found = self._settings.readings[_ROLES[kind]].names, set[str]()
            for pool in self._settings.pools or [""]:
                for name in sorted(self._names(kind, pool) - found):
                    found.add(name)
                    if not wanted or name.lower() in map(str.lower, wanted):
                        yield Source(kind, name, pool)
            missing = [name for name in wanted if name.lower() not in map(str.lower, found)]
            self.troubles += [f"Cannot find {Source(kind, name, '')}" for name in missing]

    def _names(self, kind: str, pool: str) -> set[str]:
        manager = CentralManager(self._config, pool or None)
        try:
            if _ROLES[kind] == "ap":
                return {str(name) for (name,) in manager.access_points().rows(["Name"])}
            slots = manager.query(["Machine"], "DynamicSlot =!= true")
            return {str(name) for (name,) in slots.rows(["Machine"])}
        except KunturError as error:
            self.troubles.append(str(error))
            return set()

    def _export(self, source: Source, sink: Sink | None, checkpoint: Checkpoint) -> None:
        role, key, count = _ROLES[source.kind], f"{source.kind} {source.name}", 0
        reading, cursor = self._settings.readings[role], checkpoint.cursors.get(key, "")
        try:
            connection = role_at(self._config, role, source.name, source.pool or None)
            connection.silence_max_s = reading.timeout_s
            while not self.stopping.is_set() and not 0 < reading.records_max <= count:
                limit = min(self._settings.page_records, (reading.records_max or 1 << 62) - count)
                query = urlencode({"after": cursor, "limit": limit}) + "&epochs=1" * (source.kind == "epoch")
                page = connection.call("GET", f"/v1/records?{query}")
                if not page["ads"]:
                    break
                if page["gap"]:
                    logging.warning("Records may be missing: %s has lost the last one exported", source)
                ads, cursor = map(ad_from_wire, page["ads"]), page["cursor"]
                documents = [document_of(ad, source.kind, reading.projection) for ad in ads]
                if sink:
                    checkpoint.advance(key, cursor, sink.put(documents))
                count += len(documents)
        except (KunturError, OSError) as error:
            self.troubles.append(f"Cannot export {source}: {error}")
        self.counts[str(source)] = count

    def _export_file(self, sink: Sink | None) -> None:
        path = self._settings.ad_file
        ads = (without_secrets(record.ad()) for record in read_records([path], forwards=True))
        self.counts[path] = 0
        while documents := [document_of(ad, "file") for ad in islice(ads, self._settings.page_records)]:
            if sink and (rename := sink.put(documents)):
                rename_synced(*rename)
            self.counts[path] += len(documents)

    def report(self) -> None:
        for source, count in self.counts.items():
            logging.log(logging.INFO if count else logging.DEBUG, "Exported %d records of %s", count, source)
        for trouble in dict.fromkeys(self.troubles):
            logging.error("%s", trouble)
