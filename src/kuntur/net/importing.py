"""Importing a role, which is most of what it takes to start."""

import contextlib
import gc
import os
from collections.abc import Iterator

_AUTHORITIES = "SSL_CERT_FILE"


@contextlib.contextmanager
def quick_imports() -> Iterator[None]:
    """On import aiohttp reads the system's certificate authorities. Roles name their own for each peer."""
    configured = os.environ.get(_AUTHORITIES)
    os.environ[_AUTHORITIES] = os.devnull
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        if configured is None:
            del os.environ[_AUTHORITIES]
        else:
            os.environ[_AUTHORITIES] = configured
