import asyncio
import os
from types import SimpleNamespace

from kuntur.ap.core.batch import ClusterRow, Record, RecordKind, Writes
from kuntur.ap.history_files import HistoryFiles
from kuntur.ap.store import Store
from kuntur.config import load


def test_a_file_system_may_use_every_bit_of_an_inode(tmp_path, monkeypatch):
    history, fstat = str(tmp_path / "history"), os.fstat
    monkeypatch.setenv("_CONDOR_HISTORY", history)
    monkeypatch.setattr(os, "fstat", lambda file: os.stat_result((0, 2**63 + 5, *fstat(file)[2:])))
    store = Store(str(tmp_path / "queue.db"))
    clusters = [ClusterRow(1, "pat", None, {"ClusterId": 1, "Owner": "pat"})]
    store.commit(Writes(clusters, records=[Record(RecordKind.DEPARTURE, 1, 0, "pat", 0, 4, {})]), {}, [])

    async def copy():
        marked = asyncio.Queue()
        committer = SimpleNamespace(mark=lambda name, mark, _: marked.put_nowait({name: mark}))
        HistoryFiles(load(), store, committer)
        return await asyncio.wait_for(marked.get(), 30)

    store.commit(Writes(), asyncio.run(copy()), [])
    assert store.mark(history).offset == os.path.getsize(history)
    store.close()
