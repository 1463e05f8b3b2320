"""Discovery and monitoring, through the real nvidia-ml-py and a stand-in for NVIDIA's library."""

from pathlib import Path

import pytest
from support import require, run, wait_until

from kuntur.classad import Ad
from kuntur.classad.formats.long_form import parse_assignment

OLD, NEW, SPLIT = "GPU-0a0a0a0a", "GPU-1b1b1b1b", "GPU-2c2c2c2c"
REST = "-1111-2222-3333-444444444444"
HALVES = [f"MIG-{digit * 8}{REST}" for digit in "de"]


class Driver:
    def __init__(self, path):
        self._path = path

    def show(self, *lines):
        self._path.with_suffix(".new").write_text("".join(f"{line}\n" for line in lines))
        self._path.with_suffix(".new").rename(self._path)


def old(state="ok", busy=0, tenants="-"):
    return f"{state} {OLD}{REST} -1 6.1 8192 {busy} {tenants} GeForce GTX 1080"


def new(state="ok", busy=0, tenants="-"):
    return f"{state} {NEW}{REST} -1 8.0 40960 {busy} {tenants} NVIDIA A100"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("nvml"), Path(__file__).with_name("nvml_stand_in.c")
    run(require("cc"), "-shared", "-fPIC", "-o", folder / "libnvidia-ml.so.1", source)
    return folder


@pytest.fixture
def driver(library, tmp_path, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(library))
    monkeypatch.setenv("NVML_STAND_IN", str(tmp_path / "driver"))
    return Driver(tmp_path / "driver")


def discover(*options):
    done = run("condor_gpu_discovery", *options)
    return Ad(map(parse_assignment, done.stdout.splitlines())), done.stderr


def test_mixed_models_and_mig_instances_are_each_described(driver):
    halves = [f"ok {uuid} 2 0.0 19968 0 - NVIDIA A100 MIG 3g.20gb" for uuid in HALVES]
    driver.show(old(), new(), f"mig {SPLIT}{REST} -1 8.0 40960 0 - NVIDIA A100", *halves)
    found, complaints = discover("-properties", "-extra", "-dynamic")
    assert (found["DetectedGPUs"], complaints) == (", ".join([OLD, NEW, *HALVES]), "")
    assert dict(found.evaluate("Common")) == {
        "DriverVersion": 12.4,
        "MaxSupportedVersion": 12040,
        "NvidiaDriver": "550.54.15",
        "PowerUsage_mw": 61000,
    }
    assert dict(found.evaluate("GPU_0a0a0a0a")) == {
        "id": OLD,
        "Capability": 6.1,
        "DeviceFiles": "/dev/nvidia0",
        "DeviceName": "GeForce GTX 1080",
        "DevicePciBusId": "0000:3B:00.0",
        "DeviceUuid": f"0a0a0a0a{REST}",
        "ECCEnabled": False,
        "GlobalMemoryMb": 8192,
    }
    half = found.evaluate(HALVES[1].replace("-", "_"))
    assert [half[name] for name in ("Capability", "GlobalMemoryMb", "DeviceFiles")] == [
        8.0,
        19968,
        "/dev/nvidia2",
    ]


@pytest.mark.parametrize(
    ("state", "words"), [("lost", "GPU is lost"), ("denied", "Insufficient Permissions")]
)
def test_a_gpu_that_cannot_be_reached_is_named_and_left_out(driver, state, words):
    driver.show(old(state), new())
    found, complaints = discover()
    assert (dict(found), complaints) == ({"DetectedGPUs": NEW}, f"GPU 0 is left out: {words}\n")


def test_a_driver_that_is_not_loaded_is_named(driver):
    found, complaints = discover("-properties")
    assert (dict(found), complaints) == ({"DetectedGPUs": 0}, "NVML does not work: Driver Not Loaded\n")


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ("-repeat", "GPU-a0223334, GPU-b1223334, GPU-a0223334, GPU-b1223334"),
        ("-divide 2 -packed -by-index", "CUDA0, CUDA0, CUDA1, CUDA1"),
        ("-device 1 -uuid", "GPU-b1223334-4445-5667-899a-abbccddeeff0"),
    ],
)
def test_how_ids_are_listed(options, ids):
    assert discover("-simulate:3,2", *options.split())[0]["DetectedGPUs"] == ids


def test_other_forms_of_output():
    flat, _ = discover("-simulate:4,1,3,1", "-properties", "-not-nested", "-by-index", "-divide", 4)
    assert [flat[f"CUDA1{name}"] for name in ("GlobalMemoryMb", "DeviceMemoryMb")] == [6055, 24220]
    config = run("condor_gpu_discovery", "-simulate:0,2", "-config", "-tag", "Cards", "-by-index").stdout
    assert config == "DetectedCards=CUDA0, CUDA1\nNUM_DETECTED_Cards=2\n"
    assert "from 0 to 6, not '9'" in run("condor_gpu_discovery", "-simulate:9", status=1).stderr


def submit(pool, name, commands=""):
    body = f"echo $$ $CUDA_VISIBLE_DEVICES >{pool.folder}/{name}.is"
    pool.script(name, f"{body}\nuntil [ -e {pool.folder}/{name}.go ]; do sleep 0.1; done")
    return pool.submit(f"executable = {name}\nlog = {name}.log\nrequest_gpus = 1\n{commands}\nqueue")


def running(pool, name):
    """Its pid and its GPUs."""
    return wait_until(lambda: (path := pool.folder / f"{name}.is").exists() and path.read_text().split())


def test_a_pool_finds_its_gpus_and_keeps_jobs_off_busy_and_broken_ones(driver, make_pool):
    driver.show(old(), new(tenants="1:9000:80"))
    pool = make_pool("NUM_CPUS = 4\nPOLLING_INTERVAL = 1\nGPU_RESPONSE_TIMEOUT = 1")
    parent = ("condor_status", "-constraint", "PartitionableSlot", "-af", "GPUs", "BusyGPUs", "OfflineGPUs")
    assert pool.output(*parent) == f"1 {NEW} undefined"
    job = submit(pool, "train", "gpus_minimum_memory = 20G\ngpus_minimum_runtime = 12.2\ncuda_version = 12")
    driver.show(old(), new())
    pid, card = running(pool, "train")
    assert card == NEW

    driver.show(old("hung"), new(busy=100, tenants=f"{pid}:1234:100"))
    pool.becomes("1234.0 true", "condor_q", job, "-af", "GPUsMemoryUsage", "GPUsAverageUsage > 0")
    pool.becomes(f"0 undefined {OLD}", *parent)

    driver.show(old("sick"), new())
    pool.becomes(f"{OLD}: Unknown Error", *parent[:4], "OfflineGPUsReason")

    driver.show(old(), new("lost"))
    pool.becomes(f"1 undefined {NEW}", *parent)
    wait_until(lambda: pool.events("train.log") == [0, 1, 4])
    assert f"{NEW} of " in (pool.folder / "train.log").read_text()


def test_a_gpu_with_no_memory_of_its_own_is_not_broken(driver, make_pool):
    driver.show(new("unified"))
    pool = make_pool("POLLING_INTERVAL = 1")
    assert pool.output("condor_status", "-af", "GPUs", "OfflineGPUs") == "1 undefined"
    job = submit(pool, "train")
    driver.show(new("unified", tenants=f"{running(pool, 'train')[0]}:1234:100"))
    pool.becomes("1234.0", "condor_q", job, "-af", "GPUsMemoryUsage")


def test_jobs_that_share_a_gpu_are_each_charged_their_own_use(driver, make_pool):
    driver.show(new())
    pool = make_pool("NUM_CPUS = 4\nPOLLING_INTERVAL = 1\nGPU_DISCOVERY_EXTRA = -divide 2")
    jobs = [submit(pool, name) for name in "ab"]
    (first, card), (second, same) = running(pool, "a"), running(pool, "b")
    assert card == same == NEW
    driver.show(new(busy=60, tenants=f"{first}:500:60,{second}:700:0"))
    pool.becomes(
        "500.0 true\n700.0 false", "condor_q", *jobs, "-af", "GPUsMemoryUsage", "GPUsAverageUsage > 0"
    )
    (pool.folder / "a.go").touch()
    pool.finish("a.log")
    rows = [
        line.split()
        for line in (pool.folder / "a.log").read_text().splitlines()
        if line.startswith("\t   GPUs")
    ]
    assert [rows[0][-3:], rows[1]] == [["1", "1", f'"{NEW}"'], ["GPUsMemory", ":", "500"]]
