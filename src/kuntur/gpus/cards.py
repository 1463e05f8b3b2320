"""What discovery knows of a GPU, and the made-up ones of `condor_gpu_discovery -simulate`."""

from typing import NamedTuple

Properties = dict[str, str | int | float]

# Name, capability and MiB, by HTCondor's numbers for them.
MODELS = (
    ("GeForce GT 330", 1.2, 1024),
    ("GeForce GTX 480", 2.0, 1536),
    ("Tesla V100-PCIE-16GB", 7.0, 24220),
    ("TITAN RTX", 7.5, 24220),
    ("A100-SXM4-40GB", 8.0, 40536),
    ("NVIDIA A100-SXM4-40GB MIG 3g.20gb", 8.0, 20096),
    ("NVIDIA A100-SXM4-40GB MIG 1g.5gb", 8.0, 4864),
)


class Card(NamedTuple):
    uuid: str
    """It starts with GPU- or MIG-."""
    number: int
    properties: Properties
    extras: Properties
    conditions: Properties


def simulated(model: int, number: int) -> Card:
    name, capability, memory_mb = MODELS[model]
    uuid = f"{(0xA0 + 0x11 * number) % 256:02x}223334-4445-5667-899a-abbccddeeff0"
    properties: Properties = {
        "Capability": capability,
        "DeviceName": name,
        "DevicePciBusId": f"0000:{0x40 + number:02X}:00.0",
        "DeviceUuid": uuid,
        "ECCEnabled": capability >= 8,
        "GlobalMemoryMb": memory_mb,
    }
    return Card(f"{'MIG' if 'MIG' in name else 'GPU'}-{uuid}", number, properties, {}, {})
