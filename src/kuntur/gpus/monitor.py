"""`python -m kuntur.gpus.monitor INTERVAL PATIENCE ID...` prints a line of readings at each interval."""

import os
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress
from statistics import fmean

import msgspec
import psutil
import pynvml

from kuntur.gpus.nvml import FATAL, Device, ask, find_devices
from kuntur.gpus.readings import Reading, Tenant


class Gauge:
    """Reads one device, in a thread that the device may keep for ever."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._thread: threading.Thread | None = None
        self._asked_at = 0.0
        self._sampled_at_us = 0
        self._reading = Reading()

    def begin(self) -> None:
        if not (self._thread and self._thread.is_alive()):
            self._thread, self._asked_at = threading.Thread(target=self._keep, daemon=True), time.monotonic()
            self._thread.start()

    def reading(self, by: float, patience_s: float) -> Reading:
        """The latest, if there is no new one by that time."""
        assert self._thread
        self._thread.join(by - time.monotonic())
        if self._thread.is_alive() and time.monotonic() - self._asked_at > patience_s:
            return Reading(fault=f"it has not answered for {patience_s:g} s")
        return self._reading

    def _keep(self) -> None:
        try:
            self._reading = self._read()
        except pynvml.NVMLError as error:
            self._reading = Reading(fault=str(error), is_lost=error.value in FATAL)

    def _read(self) -> Reading:
        handle = self._device.handle
        with suppress(pynvml.NVMLError_NotSupported):  # one that shares the machine's memory, such as a GB10
            pynvml.nvmlDeviceGetMemoryInfo(handle)  # any other error is a fault
        rates = ask(pynvml.nvmlDeviceGetUtilizationRates, handle)
        processes = ask(pynvml.nvmlDeviceGetComputeRunningProcesses, handle) or []
        percents = defaultdict(list)
        for sample in (
            processes and ask(pynvml.nvmlDeviceGetProcessUtilization, handle, self._sampled_at_us)
        ) or []:
            percents[sample.pid].append(sample.smUtil)
            self._sampled_at_us = max(self._sampled_at_us, sample.timeStamp)
        tenants = [
            Tenant(
                _lineage(each.pid),
                each.usedGpuMemory and each.usedGpuMemory >> 20,
                fmean(percents[each.pid] or [0]) / 100,
            )
            for each in processes
        ]
        # Only the second version leaves out what the driver reserves.
        memory = ask(pynvml.nvmlDeviceGetMemoryInfo, handle, pynvml.nvmlMemory_v2)
        memory_mb = memory.used >> 20 if memory else sum(each.memory_mb or 0 for each in tenants)
        return Reading(rates and rates.gpu / 100, memory_mb, tenants)


def _lineage(pid: int) -> list[int]:
    lineage = [pid]
    with suppress(OSError, psutil.Error):
        lineage += [os.getsid(pid), *(parent.pid for parent in psutil.Process(pid).parents())]
    return lineage


def _is_named(device: Device, name: str) -> bool:
    return name == f"CUDA{device.number}" or (len(name) > len("GPU-") and device.uuid.startswith(name))


def main(interval_s: float, patience_s: float, ids: list[str]) -> None:
    pynvml.nvmlInit()
    devices = list(find_devices(lambda complaint: print(complaint, file=sys.stderr)))
    gauges = {name: Gauge(device) for name in ids for device in devices if _is_named(device, name)}
    while True:
        began = time.monotonic()
        for gauge in gauges.values():
            gauge.begin()
        readings = {name: gauge.reading(began + interval_s / 2, patience_s) for name, gauge in gauges.items()}
        print(msgspec.json.encode(readings).decode(), flush=True)
        time.sleep(max(0.0, began + interval_s - time.monotonic()))


if __name__ == "__main__":
    try:
        main(float(sys.argv[1]), float(sys.argv[2]), sys.argv[3:])
    except (pynvml.NVMLError, BrokenPipeError) as error:
        sys.exit(f"The GPUs' monitor stops: {error}")
