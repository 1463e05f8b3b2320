import pytest
from support.ep_rig import Rig


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)
