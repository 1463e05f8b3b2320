"""Finding and describing devices through NVML. Call `pynvml.nvmlInit` first."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pynvml

from kuntur.gpus.cards import Card, Properties

FATAL = (pynvml.NVML_ERROR_GPU_IS_LOST, pynvml.NVML_ERROR_RESET_REQUIRED)


class Device(NamedTuple):
    """A whole GPU, or a MIG instance of one."""

    uuid: str
    number: int
    """The GPU's, in NVML's order."""
    handle: Any
    gpu: Any


def ask(question: Callable[..., Any], *arguments: Any) -> Any:
    """None for what this device or this driver cannot tell. Raises NVMLError if the device is lost."""
    try:
        return question(*arguments)
    except pynvml.NVMLError as error:
        if error.value in FATAL:
            raise
        return None


def find_devices(complain: Callable[[str], None]) -> Iterator[Device]:
    """A GPU in MIG mode can be used only through its instances."""
    for number in range(pynvml.nvmlDeviceGetCount()):
        try:
            gpu = pynvml.nvmlDeviceGetHandleByIndex(number)
            mode = ask(pynvml.nvmlDeviceGetMigMode, gpu)
            handles = _instances(gpu) if mode and mode[0] == pynvml.NVML_DEVICE_MIG_ENABLE else [gpu]
            yield from [Device(pynvml.nvmlDeviceGetUUID(handle), number, handle, gpu) for handle in handles]
        except pynvml.NVMLError as error:
            complain(f"GPU {number} is left out: {error}")


def _instances(gpu: Any) -> list[Any]:
    places = range(pynvml.nvmlDeviceGetMaxMigDeviceCount(gpu))
    handles = [ask(pynvml.nvmlDeviceGetMigDeviceHandleByIndex, gpu, place) for place in places]
    return [handle for handle in handles if handle is not None]


def discover(complain: Callable[[str], None]) -> list[Card]:
    cards = []
    try:
        pynvml.nvmlInit()
        for device in find_devices(complain):
            try:
                groups = (_properties(device), _extras(device.gpu), _conditions(device.gpu))
            except pynvml.NVMLError as error:
                complain(f"{device.uuid} is left out: {error}")
            else:
                cards.append(Card(device.uuid, device.number, *map(_known, groups)))
    except pynvml.NVMLError as error:
        if error.value != pynvml.NVML_ERROR_LIBRARY_NOT_FOUND:
            complain(f"NVML does not work: {error}")
    return cards


def _known(values: dict[str, Any]) -> Properties:
    return {name: value for name, value in values.items() if value is not None}


def _properties(device: Device) -> dict[str, Any]:
    capability = ask(pynvml.nvmlDeviceGetCudaComputeCapability, device.gpu)
    cuda = ask(pynvml.nvmlSystemGetCudaDriverVersion)
    ecc = ask(pynvml.nvmlDeviceGetEccMode, device.gpu)
    memory = ask(pynvml.nvmlDeviceGetMemoryInfo, device.handle)
    minor = ask(pynvml.nvmlDeviceGetMinorNumber, device.gpu)
    pci = ask(pynvml.nvmlDeviceGetPciInfo, device.gpu)
    return {
        "Capability": capability and float("{}.{}".format(*capability)),
        "DeviceFiles": None if minor is None else f"/dev/nvidia{minor}",
        "DeviceName": ask(pynvml.nvmlDeviceGetName, device.handle),
        "DevicePciBusId": pci and f"{pci.domain:04X}:{pci.bus:02X}:{pci.device:02X}.0",
        "DeviceUuid": device.uuid.removeprefix("GPU-"),
        "DriverVersion": cuda and float(f"{cuda // 1000}.{cuda % 1000 // 10}"),
        "ECCEnabled": bool(ecc and ecc[0]),
        "GlobalMemoryMb": memory and memory.total >> 20,
        "MaxSupportedVersion": cuda,
        "NvidiaDriver": ask(pynvml.nvmlSystemGetDriverVersion),
    }


def _extras(gpu: Any) -> dict[str, Any]:
    clock = ask(pynvml.nvmlDeviceGetMaxClockInfo, gpu, pynvml.NVML_CLOCK_SM)
    return {"ClockMhz": clock and float(clock)}


def _conditions(gpu: Any) -> dict[str, Any]:
    def errors(kind: int) -> Any:
        return ask(pynvml.nvmlDeviceGetTotalEccErrors, gpu, kind, pynvml.NVML_VOLATILE_ECC)

    return {
        "DieTempC": ask(pynvml.nvmlDeviceGetTemperature, gpu, pynvml.NVML_TEMPERATURE_GPU),
        "EccErrorsDoubleBit": errors(pynvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED),
        "EccErrorsSingleBit": errors(pynvml.NVML_MEMORY_ERROR_TYPE_CORRECTED),
        "FanSpeedPct": ask(pynvml.nvmlDeviceGetFanSpeed, gpu),
        "PowerUsage_mw": ask(pynvml.nvmlDeviceGetPowerUsage, gpu),
    }
