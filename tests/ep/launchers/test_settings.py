"""What the settings of launchers and limits decide, without a pool."""

import pytest
from support.ep_rig import Rig, config_of, key

from kuntur.classad import Ad
from kuntur.config import ConfigError
from kuntur.ep.core import events
from kuntur.ep.files.limits import LimitRules
from kuntur.ep.launchers.catalog import Setup
from kuntur.ep.launchers.images import registry_of
from kuntur.keeper.messages import Cause

CUSTOM = "CGROUP_MEMORY_LIMIT_POLICY = custom\nCGROUP_HARD_MEMORY_LIMIT_EXPR = 2 * Memory"


@pytest.mark.parametrize(
    "line",
    [
        "SINGULARITY_JOB = TARGET.Image =!=",
        'SINGULARITY_BIND_EXPR = strcat("/a"',
        "DOCKER_EXTRA_ARGUMENTS = --label 'open",
        "DOCKER_MOUNT_VOLUMES = Undeclared",
        "VM_TYPE = xen",
        "CGROUP_MEMORY_LIMIT_POLICY = soft",
        "CGROUP_MEMORY_LIMIT_POLICY = custom",
    ],
)
def test_a_bad_setting_is_named_with_its_line(tmp_path, line):
    config = config_of(tmp_path, line)
    with pytest.raises(ConfigError, match=rf"ep.config, line \d+: {line.split()[0]} "):
        Setup(config), LimitRules(config)


@pytest.mark.parametrize(
    ("config", "is_explicit", "limit_mb"),
    [
        ("", False, None),
        ("", True, 256),
        ("CGROUP_MEMORY_LIMIT_POLICY = hard", False, 256),
        ("CGROUP_MEMORY_LIMIT_POLICY = none", True, 0),
        (CUSTOM, False, 512),
    ],
)
def test_whose_memory_is_limited(tmp_path, config, is_explicit, limit_mb):
    job = Ad({"RequestMemoryIsExplicit": True} if is_explicit else {})
    limits = LimitRules(config_of(tmp_path, config)).for_job(job, Ad({"Memory": 256}))
    assert (limits and limits.memory_mb) == limit_mb


@pytest.mark.parametrize(
    ("written", "image", "registry"),
    [
        ("docker://Debian", "docker://debian", "docker.io"),
        ("docker://Lab/Tool:RC1", "docker://lab/tool:RC1", "docker.io"),
        ("docker:host.example:5000/a", "docker://host.example:5000/a", "host.example:5000"),
    ],
)
def test_the_name_of_an_image(tmp_path, written, image, registry):
    rules = Setup(config_of(tmp_path, "")).rules
    assert rules.image_of(Ad({"WantContainer": True, "ContainerImage": written}), Ad()) == image
    assert registry_of(image) == registry


def test_a_sandbox_that_is_found_too_large_holds_its_job(tmp_path):
    rig = Rig(tmp_path, "IsEnforcingDiskUsage = true\nSTARTD_ATTRS = IsEnforcingDiskUsage")
    attempt = rig.run()
    rig.send(events.DiskMeasured(key(attempt), 2000))
    rig.exit(attempt, None, Cause.KILLED)
    outcome = rig.outcome(attempt)
    assert (outcome.hold_code, outcome.hold_subcode) == (34, 104)
    assert outcome.reason.endswith("it asked for 10 KB, was given 1024 KB and used 2000 KB")
