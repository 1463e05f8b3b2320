import pytest

from kuntur.classad import Ad, parse
from kuntur.ep.launchers.images import gpus_of

UUID = "0a0a0a0a-1111-2222-3333-444444444444"


@pytest.mark.parametrize(
    ("assigned", "uuid", "named"),
    [
        ("GPU-0a0a0a0a", UUID, f"GPU-{UUID}"),
        ("CUDA1", UUID, f"GPU-{UUID}"),
        ("CUDA1", "", "1"),
        (f"MIG-{UUID}", f"MIG-{UUID}", f"MIG-{UUID}"),
    ],
)
def test_a_gpu_is_named_once_and_as_nvidias_container_toolkit_knows_it(assigned, uuid, named):
    slot = Ad({"AssignedGPUs": f"{assigned},{assigned}"})
    slot["AvailableGPUs"] = parse(f'{{[Id = "{assigned}"; DeviceUuid = "{uuid}"]}}')
    assert gpus_of(slot).ids == [named]
