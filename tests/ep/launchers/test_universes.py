"""The java, vm and standard universes, on a real Java machine, QEMU and CRIU."""

import textwrap

import pytest
from support import require, run, wait_until
from support.jobs import Job

HELLO = """
    public class Hello {
        public static void main(String[] words) {
            System.out.println(Greeting.WORD.trim() + " " + words[0] + " " + System.getProperty("mood"));
            System.exit(4);
        }
    }
    class Greeting { static String WORD = "hello"; }
"""
# A boot sector: write H to the serial port, copy itself to the disk's second sector, and reset the machine.
GUEST = bytes.fromhex("52 baf803 b048 ee 5a 31c0 8ec0 bb007c b80103 b90200 30f6 cd13 b0fe e664 f4")
COUNTER = """
    import os, time
    token = os.urandom(8).hex()
    os.mkdir("deep")
    with open("deep/notes", "w") as notes:
        print(token, flush=True)
        with open("{folder}/started", "a") as started:
            started.write("once\\n")
        while not os.path.exists("{folder}/go"):
            notes.write("tick\\n"), notes.flush(), time.sleep(0.05)
    print(token, os.path.getsize("deep/notes") > 0)
    open("result", "w").close()
    raise SystemExit(6)
"""


@pytest.fixture(scope="module")
def pool(module_pool):
    return module_pool("NUM_CPUS = 4\nVM_HARDWARE_VT = false\n")


def test_java_runs_a_class_with_its_archives(pool):
    (pool.folder / "Hello.java").write_text(HELLO)
    run(require("javac"), "-J-XX:TieredStopAtLevel=1", "Hello.java", cwd=pool.folder)
    run("python", "-m", "zipfile", "-c", "lib.jar", "Greeting.class", cwd=pool.folder)
    (pool.folder / "Greeting.class").unlink()
    lines = ["universe = java", "executable = Hello.class", "jar_files = lib.jar", "arguments = Hello you"]
    lines.append("java_vm_args = -Dmood=fine")
    jobs = [Job(pool, None, *lines, f"should_transfer_files = {mode}") for mode in ("yes", "if_needed", "no")]
    assert [job.output() for job in jobs] == ["hello you fine"] * 3
    assert "return value 4" in jobs[0].text("log")
    assert pool.output("condor_status", "-java", "-limit", 1, "-af", "JavaVersion")[0].isdigit()


def test_a_guest_boots_and_its_disk_comes_back(pool):
    require("qemu-system-x86_64")
    sector = GUEST.ljust(510, b"\0") + b"\x55\xaa"
    lines = ["universe = vm", "vm_type = kvm", "vm_memory = 32"]
    for name, extra in (("kept", ""), ("lost", "vm_no_output_vm = true")):
        (pool.folder / f"{name}.img").write_bytes(sector.ljust(1 << 20, b"\0"))
        Job(
            pool, None, *lines, f"executable = {name}", f"vm_disk = {name}.img:vda:w", extra, streams=False
        ).output()
        assert (pool.folder / f"{name}.console").read_text() == "H"
        assert ((pool.folder / f"{name}.img").read_bytes()[512:1024] == sector) == (name == "kept")
    bad = Job(pool, None, *lines, "executable = bad", "vm_disk = kept.img:vda:w:qcow2", streams=False)
    assert "not in qcow2 format" in bad.hold()


@pytest.fixture(scope="module")
def with_criu(pool):
    refusal = pool.run("condor_submit", input="universe = standard\nexecutable = /bin/true\nqueue", status=1)
    assert "set CRIU in the configuration" in refusal.stderr
    pool.reconfigure(f"CRIU = {require('criu')}")
    return pool


def test_an_evicted_program_resumes_where_it_was(with_criu, outside_tmp):
    pool = with_criu
    program = pool.folder / "counter"
    program.write_text(f"#!{require('system-python')}" + textwrap.dedent(COUNTER.format(folder=outside_tmp)))
    program.chmod(0o755)
    job = Job(pool, None, "universe = standard", "executable = counter")
    wait_until((outside_tmp / "started").exists, describe=lambda: job.text("log") + job.show("PhaseReason"))
    pool.run("condor_vacate_job", job.id)
    wait_until(lambda: job.events.count(1) == 2)
    (outside_tmp / "go").touch()
    token, again, has_notes = job.output().split()
    assert (again, has_notes, (outside_tmp / "started").read_text()) == (token, "True", "once\n")
    assert "return value 6" in job.text("log") and "_condor_criu" not in job.text("log")
    assert (pool.folder / "result").exists()


def test_a_standard_job_ends_as_its_program_does(with_criu):
    killed = Job(with_criu, "kill -USR1 $$", "universe = standard")
    missing = Job(
        with_criu, None, "universe = standard", "executable = /absent", "transfer_executable = false"
    )
    killed.output()
    assert "signal 10" in killed.text("log")
    assert "Failed to execute '/absent': No such file" in missing.hold()


def test_condor_compile_runs_the_compiler_as_it_is():
    assert run("condor_compile", "sh", "-c", "echo $0; exit 3", "-o", status=3).stdout == "-o\n"
    assert "Cannot run absent-cc" in run("condor_compile", "absent-cc", status=1).stderr
