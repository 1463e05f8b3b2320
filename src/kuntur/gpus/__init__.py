"""NVIDIA's GPUs, as NVML shows them."""

import ctypes
import functools


@functools.cache
def has_driver() -> bool:
    """Whether NVML is installed. Loading it does not yet touch a device."""
    try:
        ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return False
    return True
