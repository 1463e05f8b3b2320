"""Parallel jobs on real pools: MPICH between two hosts, and what each node is given."""

import re
import shutil

from support import require, run, wait_until
from support.components import REPOSITORY
from support.hosts import Site

# The hosts share a kernel, from which MPICH would conclude that they can share memory.
NO_SHARED_MEMORY = "environment = UCX_TLS=tcp,self"
# Over TCP, MPICH 4.0 with UCX often hangs if one rank finalizes while another still serves messages.
CALM_FINALIZE = """
#include <mpi.h>
#include <unistd.h>
int MPI_Finalize(void) { MPI_Barrier(MPI_COMM_WORLD); sleep(1); return PMPI_Finalize(); }
"""
NODE = """
echo "$1 $N $KIND $_CONDOR_PROCNO/$_CONDOR_NPROCS $(cat)"
echo "$1" | condor_chirp put -mode cwa - "$_CONDOR_REMOTE_SPOOL_DIR/contact"
condor_chirp set_job_attr "From$1" "$(condor_chirp get_job_attr EnteredCurrentStatus)"
touch "made.$1" "$2/started.$1"
until [ -e "$2/go" ]; do sleep 0.05; done
[ "$1" != 0 ] || { condor_chirp fetch "$_CONDOR_REMOTE_SPOOL_DIR/contact" - | sort | xargs; }
[ "$1" != 0 ] || condor_chirp get_job_attr From2
exit $((5 + $1))
"""


def test_nodes_get_their_own_words_and_files_and_outlive_the_roles(make_pool):
    pool = make_pool("NUM_CPUS = 3")
    pool.script("node", NODE)
    for node in range(3):
        (pool.folder / f"in.{node}").write_text(f"input{node}")
    pool.submit(f"""
        universe = parallel
        executable = node
        arguments = $(Node) {pool.folder}
        input = in.$(Node)
        output = out.$(Node)
        log = log
        should_transfer_files = yes
        +ParallelShutdownPolicy = "WAIT_FOR_ALL"
        environment = "N=$(Node) KIND=head"
        machine_count = 1
        queue
        environment = "N=$(Node) KIND=worker"
        machine_count = 2
        queue
    """)
    wait_until(lambda: len(list(pool.folder.glob("started.*"))) == 3)
    assert pool.output("condor_q", "-af", "ProcId", "JobStatus", "CurrentHosts") == "0 2 3\n1 2 3"
    assert re.search(r"(?m)^ +1\.1 .* slot1_\d@\S+,slot1_\d@\S+$", pool.output("condor_q", "-run"))
    entered, spool = pool.output("condor_q", "1.0", "-af", "EnteredCurrentStatus", "RemoteSpoolDir").split()
    for role in ("ap", "ep"):
        pool.kill(role)
    pool.becomes("executing", "condor_q", "1.0", "-af", "Phase")
    (pool.folder / "go").touch()
    pool.finish("log")

    assert [(pool.folder / f"out.{node}").read_text() for node in range(3)] == [
        f"0 0 head 0/3 input0\n0 1 2\n{entered}\n",
        "1 1 worker 1/3 input1\n",
        "2 2 worker 2/3 input2\n",
    ]
    assert len(list(pool.folder.glob("made.*"))) == 3
    assert [each for each in pool.events("log") if each not in (22, 23)] == [0, 14, 14, 14, 1, 15, 15, 15, 5]
    ended = r"015 \(001.000.002\) .* Node 2 terminated.\n\t\(1\) Normal termination \(return value 7\)"
    assert re.search(ended, (pool.folder / "log").read_text())
    pool.becomes("0 5 1", "condor_history", "-af", "ProcId", "ExitCode", "NumJobStarts")
    wait_until(lambda: not pool.folder.joinpath(spool).exists())


def test_the_example_runs_mpich_between_two_hosts_and_a_node_can_be_entered():
    require("sshd")
    compiler = require("mpich")
    with Site() as site:
        head = site.host("head").init("--no-ep")
        machines = [site.host(name, f"NUM_CPUS = {cpus}") for name, cpus in (("small", 1), ("large", 2))]
        for machine in machines:
            machine.path("/etc/hosts").write_text("".join(f"{it.address} {it.name}\n" for it in site.hosts))
            machine.join(head, "ep")
        alice = head.alice
        for path in (REPOSITORY / "examples/mpi").iterdir():
            shutil.copy(path, alice.folder)
        run(
            compiler,
            "-o",
            alice.folder / "pi",
            alice.folder / "pi.c",
            "-xc",
            "-",
            "-xnone",
            input=CALM_FINALIZE,
        )
        alice.run("condor_submit", "pi.sub", "-append", "machine_count = 3", NO_SHARED_MEMORY)
        alice.finish("pi.log")
        errors = "".join(path.read_text() for path in sorted(alice.folder.glob("pi.err.*")))
        assert (alice.folder / "pi.out.0").read_text() == "3 ranks make pi 3.141592654\n", errors

        alice.submit("""
            universe = parallel
            executable = /bin/sleep
            arguments = 300
            should_transfer_files = yes
            machine_count = 1
            queue
            request_cpus = 2
            queue
        """)
        asked = (
            "echo $(id -un) $(hostname) $_CONDOR_PROCNO; cmp /proc/self/cgroup /proc/$_CONDOR_JOB_PIDS/cgroup"
        )
        assert alice.output("condor_ssh_to_job", "-auto-retry", "2.0.1", asked) == "alice large 1"
        assert alice.output("condor_ssh_to_job", "-auto-retry", "2", asked) == "alice small 0"
        assert "not bob's" in head.bob.run("condor_ssh_to_job", "2", "id", status=1).stderr

        laptop = site.host("laptop", users=("carol",)).carol
        laptop.run("kuntur", "pool", "join", head.invite("user", "--user", "alice"))
        text, from_afar = "0123456789" * 300_000, ["-pool", head.address, "-name", "head"]
        echoed = laptop.output("condor_ssh_to_job", *from_afar, "2", "cat", input=text)
        assert (len(echoed), echoed == text) == (len(text), True)
