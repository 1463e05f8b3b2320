"""Waiting on a condition instead of sleeping."""

import inspect
import time


def wait_until(condition, timeout=60, describe=None):
    """Return the first true value of `condition()`. `describe()` adds to the failure if none comes."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (value := condition()):
        if time.monotonic() > deadline:
            what = describe() if describe else f"last value {value!r}"
            raise AssertionError(f"{inspect.stack()[1].function} waited {timeout} s in vain: {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return value
