#!/usr/bin/env python3
"""Measure one access point and one central manager at scale, each workload on a throwaway pool.

    scale.py NAME[=SIZE]...        prints one JSON line per figure

The machines are those of pretend.py, so figures that involve them start with `pretend_`.
"""

import asyncio
import gc
import logging
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from random import Random

import psutil
import uvloop
from memory import kilobytes, roles
from pretend import RACKS, REPORT_EVERY_S, Tally, start_machines
from workloads import report, run, timed

from kuntur.ap.core.batch import ClusterRow, Record, RecordKind, Writes
from kuntur.ap.formats import QUEUE_FILE
from kuntur.ap.store import Mark, Store
from kuntur.classad import Ad, ad_to_wire, parse
from kuntur.client import AccessPoint, CentralManager, Selection
from kuntur.config import load
from kuntur.config.addresses import socket_of
from kuntur.model.errors import Unreachable
from kuntur.model.states import JobStatus

INSIDE = "--inside"
LIMIT_S = 1200
CORES_PER_MACHINE = 50
USERS = 200
PROBES_PER_S = 20
JOB = """
transfer_executable = false
should_transfer_files = YES
arguments = --seed $(Process)
output = out.$(Cluster).$(Process)
error = err.$(Cluster).$(Process)
log = $(Cluster).log
"""


class Role:
    """The present process of one of the pool's roles."""

    def __init__(self, name: str) -> None:
        self.process = psutil.Process(next(pid for pid, each in roles().items() if each == name))

    def cpu_s(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def peak_mb(self) -> float:
        return kilobytes(self.process.pid, "status", "VmHWM") / 1024

    async def settled(self) -> None:
        """Wait until it has little to do."""
        before = -1.0
        while self.cpu_s() - before > 0.05:
            before = self.cpu_s()
            await asyncio.sleep(0.5)


async def until(is_so: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + LIMIT_S
    while not is_so():
        assert time.monotonic() < deadline, f"never happened: {what}"
        await asyncio.sleep(0.01)


async def submit(clusters: list[str]) -> None:
    """Each text has a queue statement, and becomes a cluster since it gets a program of its own."""
    Path("job.sub").write_text(
        JOB + "".join(f"executable = /opt/work{n}\n{text}\n" for n, text in enumerate(clusters))
    )
    await asyncio.to_thread(run, "condor_submit", "job.sub")


def ask_about(access_point: AccessPoint, job: str) -> None:
    (ad,) = access_point.query(Selection([job])).ads()
    assert f"{ad['ClusterId']}.{ad['ProcId']}" == job


def probe(jobs: list[str]) -> list[float]:
    """Ask on a fixed schedule. A query counts from when it was due, so a stall delays all that it would."""
    access_point, start, waits = AccessPoint(load()), time.perf_counter(), []
    for number, job in enumerate(jobs):
        due = start + number / PROBES_PER_S
        time.sleep(max(0, due - time.perf_counter()))
        ask_about(access_point, job)
        waits.append(time.perf_counter() - due)
    return waits


def restart_access_point(job: str) -> float:
    """Kill it, and time how long it is until its successor answers."""
    old = Role("ap").process
    start = time.perf_counter()
    old.kill()
    old.wait()
    while True:
        try:
            ask_about(AccessPoint(load()), job)
            return time.perf_counter() - start
        except Unreachable:
            assert time.perf_counter() - start < LIMIT_S, "the access point did not come back"


def count_jobs(status: str) -> int:
    return int(AccessPoint(load()).status()["totals"][status])


async def queued(size: int = 1_000_000) -> None:
    """SIZE idle jobs, in ten submissions of ten clusters: memory, and a restart."""
    start, access_point = time.perf_counter(), Role("ap")
    for _ in range(10):
        await submit([f"request_memory = {1000 + 100 * n}\nqueue {size // 100}" for n in range(10)])
    report("queued_submit_s", time.perf_counter() - start)
    await access_point.settled()
    report("queued_ap_cpu_s", access_point.cpu_s())
    report("queued_ap_peak_mb", access_point.peak_mb())
    report("queued_restart_s", restart_access_point("100.0"))
    access_point = Role("ap")
    report("queued_restart_cpu_s", access_point.cpu_s())
    await access_point.settled()
    report("queued_restarted_ap_cpu_s", access_point.cpu_s())
    report("queued_restarted_ap_peak_mb", access_point.peak_mb())
    assert count_jobs("idle") == size // 100 * 100


async def join_machines(sizes: list[tuple[int, int]]) -> Tally:
    manager = CentralManager(load())
    tally = start_machines(socket_of(load(), "cm"), sizes)
    while len(await asyncio.to_thread(list, manager.query(["Machine"]).rows(["Name"]))) < len(sizes):
        await asyncio.sleep(0.5)
    return tally


async def running(size: int = 100_000) -> None:
    """SIZE jobs running, 50 to a machine, under a periodic policy: memory, queries, and a restart."""
    machines, access_point, manager = size // CORES_PER_MACHINE, Role("ap"), Role("cm")
    each = machines * CORES_PER_MACHINE // 10
    tally = await join_machines([(CORES_PER_MACHINE, CORES_PER_MACHINE * 2048)] * machines)
    start = time.perf_counter()
    await submit([f"request_memory = 1024\nqueue {each}"] * 10)
    await until(lambda: tally.running == 10 * each, "all jobs started")
    report("pretend_ramp_s", time.perf_counter() - start)
    report("pretend_ramp_ap_cpu_s", access_point.cpu_s())
    report("pretend_ramp_cm_cpu_s", manager.cpu_s())

    # At full size, for long enough that each job's usage is reported and its policy looked at.
    watch_s, random = min(REPORT_EVERY_S, size / 500), Random(0)
    await asyncio.sleep(watch_s / 4)
    jobs = [f"{random.randint(1, 10)}.{random.randrange(each)}" for _ in range(int(watch_s * PROBES_PER_S))]
    before_s, start = access_point.cpu_s(), time.perf_counter()
    with ProcessPoolExecutor(1, get_context("spawn")) as apart:  # from the machines' event loop
        waits = sorted(await asyncio.wrap_future(apart.submit(probe, jobs)))
    report("pretend_ap_cores", (access_point.cpu_s() - before_s) / (time.perf_counter() - start))
    for name, share in (("median", 0.5), ("p99", 0.99), ("slowest", 1)):
        report(f"pretend_query_{name}_ms", 1000 * waits[round(share * (len(waits) - 1))])
    report("pretend_ap_peak_mb", access_point.peak_mb())
    report("pretend_cm_peak_mb", manager.peak_mb())

    start = time.perf_counter()
    report("pretend_restart_s", await asyncio.to_thread(restart_access_point, "1.0"))
    await until(lambda: len(tally.attached) == machines, "all machines reconnected")
    report("pretend_reconnect_s", time.perf_counter() - start)
    report("pretend_reconnect_ap_cpu_s", Role("ap").cpu_s())
    report("pretend_restarted_ap_peak_mb", Role("ap").peak_mb())
    unsettled = 'Phase != "executing" || NumShadowStarts != 1'
    assert not await asyncio.to_thread(run, "condor_q", "-constraint", unsettled, "-af", "ProcId")
    assert tally.running == count_jobs("running") == 10 * each
    report("pretend_reruns", tally.starts.total() - len(tally.starts))


async def matching(size: int = 100_000) -> None:
    """SIZE cores on varied machines, filled from a shape for each 100 cores and a user for each 500."""
    random, manager, access_point = Random(0), Role("cm"), Role("ap")
    cores = [(16, 32, 64, 88)[n % 4] for n in range(size // CORES_PER_MACHINE)]
    tally = await join_machines([(cpus, cpus * random.choice((3072, 4096))) for cpus in cores])
    clusters = []
    for number in range(size // 100):
        cpus = random.choice((1, 1, 1, 2, 4, 8))
        clusters.append(
            f"accounting_group_user = user{number % max(1, size // 500)}\naccounting_group = physics\n"
            f"request_cpus = {cpus}\nrequest_memory = {cpus * random.randrange(500, 3000)}\n"
            f"requirements = Rack != {random.randrange(3 * RACKS)}\nqueue {150 // cpus}"
        )
    manager.process.suspend()  # so that it meets all the demand at once
    await submit(clusters)
    await access_point.settled()
    before_s, start = manager.cpu_s(), time.perf_counter()
    manager.process.resume()
    await until(lambda: tally.claimed_cores >= 0.99 * sum(cores), "the pool filled")
    report("pretend_fill_s", time.perf_counter() - start)
    report("pretend_fill_cm_cpu_s", manager.cpu_s() - before_s)
    await until(lambda: time.perf_counter() > tally.last_match_at + 1, "the matches ended")
    await until(lambda: tally.running == tally.claims, "each claim got a job")
    report("pretend_fill_jobs", tally.running)
    report("pretend_fill_cm_peak_mb", manager.peak_mb())
    report("pretend_new_job_match_ms", 1000 * statistics.median([await match_new_job(n) for n in range(5)]))


async def match_new_job(number: int) -> float:
    """From the submission of a new user's job to its match, on a machine that no other job fits."""
    number += 10**6
    tally = start_machines(socket_of(load(), "cm"), [(1, 128)], first=number)
    await asyncio.sleep(0.5)
    access_point = AccessPoint(load())
    ad = Ad({"Cmd": "/opt/work", "JobUniverse": 5, "AccountingGroup": f"new{number}"})
    ad.update(
        RequestCpus=1, RequestMemory=128, RequestDisk=1024, Requirements=parse(f'Machine == "wn{number}"')
    )
    cluster = access_point.reserve_cluster()
    start = time.perf_counter()
    await asyncio.to_thread(access_point.submit, cluster, ad, [{}])
    await until(lambda: tally.running, "the new job started")
    return tally.last_match_at - start


async def history(size: int = 1_000_000) -> None:
    """A history of SIZE jobs of 200 owners, one a second: queries by id, owner and recent time."""
    await submit(["hold = true\nqueue"])
    ad = ad_to_wire(next(AccessPoint(load()).query().ads()))
    run("condor_off", "-schedd")
    await until(lambda: "ap" not in roles().values(), "the access point stopped")
    store, began = Store(os.path.join(load().text("SPOOL"), QUEUE_FILE)), int(time.time()) - size
    for cluster in range(2, size // 100 + 2):
        owner, writes = f"user{cluster % USERS}", Writes()
        writes.clusters.append(ClusterRow(cluster, owner, None, ad | {"ClusterId": cluster, "Owner": owner}))
        writes.closed_clusters.append(cluster)
        for proc in range(100):
            ended = began + (cluster - 2) * 100 + proc
            own = {"Args": f"--seed {proc}", "CompletionDate": ended, "EnteredCurrentStatus": ended}
            writes.records.append(
                Record(RecordKind.DEPARTURE, cluster, proc, owner, ended, JobStatus.COMPLETED, own)
            )
        store.commit(writes, {"history": Mark(0, 0, size)}, [])
    store.close()
    run("kuntur", "pool", "start")
    last = began + size // 100 * 100 - 1
    for name, words, count in (
        ("id", ["2.7"], 1),
        ("id_constraint", ["-constraint", "ClusterId == 2 && ProcId == 7"], 1),
        ("owner", ["user2", "-limit", "100"], 100),
        ("owner_constraint", ["-constraint", 'Owner == "user2"', "-limit", "100", "-forwards"], 100),
        ("absent_owner", ["nobody"], 0),
        ("since", ["-completedsince", str(last - 100)], 100),
        ("time_constraint", ["-constraint", f"CompletionDate > {last - 100}"], 100),
    ):
        command = ["condor_history", *words, "-af", "ProcId"]
        assert len(run(*command).split()) == count, name
        report(f"history_{name}_s", statistics.median(timed(*command) for _ in range(3)))


WORKLOADS = {workload.__name__: workload for workload in (queued, running, matching, history)}


def main(arguments: list[str]) -> int:
    if arguments[:1] == [INSIDE]:
        name, _, size = arguments[1].partition("=")
        logging.disable(logging.WARNING)  # each machine would say that the access point is restarting
        gc.disable()  # the machines' pauses are not the pool's
        uvloop.run(WORKLOADS[name](*([int(size)] if size else [])))
        return 0
    if not arguments or any(each.partition("=")[0] not in WORKLOADS for each in arguments):
        sys.exit(f"{__doc__}\n" + "\n".join(f"{name:10}{each.__doc__}" for name, each in WORKLOADS.items()))
    _, files_max = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (files_max, files_max))
    script = Path(__file__).resolve()
    pool = ["kuntur", "pool", "exec", "-c", str(script.with_suffix(".config"))]
    for argument in arguments:
        with tempfile.TemporaryDirectory(prefix="scale.") as folder:
            if status := subprocess.call([*pool, sys.executable, script, INSIDE, argument], cwd=folder):
                return status
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
