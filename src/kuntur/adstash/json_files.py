"""Writing documents to files, one on each line."""

import glob
import json
import os
import time
import zlib

from kuntur.adstash.documents import Document
from kuntur.model.files import sync_descriptor, sync_folder


class JsonFiles:
    """A file is hidden until the checkpoint counts it, so a reader may take and delete all that it sees."""

    def __init__(self, folder: str, checkpoint_path: str) -> None:
        self._folder = os.path.abspath(folder)
        self._hidden = f".adstash-{zlib.crc32(os.fsencode(checkpoint_path)):08x}-"
        os.makedirs(folder, exist_ok=True)
        for path in glob.glob(glob.escape(os.path.join(self._folder, self._hidden)) + "*"):
            os.unlink(path)

    def put(self, documents: list[Document]) -> tuple[str, str]:
        name = f"{time.time():.6f}-{os.urandom(3).hex()}"
        hidden = os.path.join(self._folder, self._hidden + name)
        with open(hidden, "w", encoding="utf-8") as file:
            file.writelines(json.dumps(each, ensure_ascii=False) + "\n" for each in documents)
            file.flush()
            sync_descriptor(file.fileno())
        sync_folder(self._folder)
        return hidden, os.path.join(self._folder, f"{name}.json")
