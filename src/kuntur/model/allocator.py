"""Tuning the C library's allocator for a process that moves files."""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def reuse_buffers() -> None:
    """glibc would give each chunk's pages back and fault them in again, which halves a transfer's speed.

    Threads that take turns under the interpreter's lock need only one arena, which bounds what is kept.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):  # musl has none
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 2 << 20)
        mallopt(_M_TRIM_THRESHOLD, 8 << 20)
