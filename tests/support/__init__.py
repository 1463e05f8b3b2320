"""What the tests share: real pools, waiting on conditions, and real components that may be absent."""

from support.components import require, require_root, skip
from support.pool import Pool, run
from support.waiting import wait_until

__all__ = ["Pool", "require", "require_root", "run", "skip", "wait_until"]
