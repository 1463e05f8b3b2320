"""Reading the clock, the load, and how long the machine's owner has been away."""

import glob
import os
import re
import time
from contextlib import suppress

from kuntur.config import Config
from kuntur.ep.core.events import Sensed

# The PS/2 controller, and the I2C keyboards and touchpads of laptops.
_INPUT_INTERRUPT = re.compile(r"(?im)^\s*\d+:((?:\s+\d+)+)\s.*(?:i8042|keyboard|mouse|i2c.hid)")


class Senses:
    def __init__(self, started_at: float, dev: str = "/dev", interrupts: str = "/proc/interrupts") -> None:
        self._started_at, self._dev, self._interrupts_path = started_at, dev, interrupts
        self._interrupts: list[str] | None = None
        self._interrupted_at = 0.0

    def read(self, config: Config) -> Sensed:
        now, clock = time.time(), time.localtime()
        console_at = keyboard_at = self._started_at - config.integer("DISCONNECTED_KEYBOARD_IDLE_BOOST")
        has_console, has_keyboard = (
            config.integer(f"SLOTS_CONNECTED_TO_{each}") > 0 for each in ("CONSOLE", "KEYBOARD")
        )
        if has_console or has_keyboard:
            devices = [os.path.join(self._dev, name) for name in config.words("CONSOLE_DEVICES")]
            used_at = max(
                now - time.clock_gettime(time.CLOCK_BOOTTIME), self._last_interrupt(now), _last_read(devices)
            )
            console_at = used_at if has_console else console_at
        if has_keyboard:
            terminals = glob.glob(f"{self._dev}/pts/[0-9]*") + glob.glob(f"{self._dev}/tty[0-9]*")
            keyboard_at = max(used_at, _last_read(terminals))
        day, minute = (clock.tm_wday + 1) % 7, clock.tm_hour * 60 + clock.tm_min
        return Sensed(
            os.getloadavg()[0], day, minute, max(0, int(now - keyboard_at)), max(0, int(now - console_at))
        )

    def _last_interrupt(self, now: float) -> float:
        with suppress(OSError), open(self._interrupts_path) as file:
            counts = _INPUT_INTERRUPT.findall(file.read())
            if self._interrupts not in (None, counts):
                self._interrupted_at = now
            self._interrupts = counts
        return self._interrupted_at


def _last_read(paths: list[str]) -> float:
    times = [0.0]
    for path in paths:
        with suppress(OSError):
            times.append(os.stat(path).st_atime)
    return max(times)
