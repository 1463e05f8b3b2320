"""How fast the central manager's core fills a large pool, with no network and no execution points.

The slots' and jobs' ads are real ones, made from configuration and submit files. Run it as
`python benchmarks/matchmaking.py [MACHINES]`; shapes and users scale with the machines.
"""

import sys
import time
from random import Random

from kuntur.classad import ad_from_wire, ad_to_wire
from kuntur.cm.core.manager import CentralManagerCore
from kuntur.cm.settings import read_settings
from kuntur.model.clock import Now
from kuntur.protocol import matching
from kuntur.sim.network import Network
from kuntur.sim.observer import Observer
from kuntur.sim.pool import Pool, bare_config, submission_of
from kuntur.sim.world import World

NOW = Now(1_800_000_000.0, 100.0)
ACCESS_POINT = 0
KEPT = ("Requirements", "Rank", "RequestCpus", "RequestMemory", "RequestDisk", "FileSystemDomain")


def first_news(cpus: int, memory_mb: int) -> matching.Slots:
    world = World(0)
    pool = Pool(Network(world), Observer())
    manager = pool.add_manager("hub")
    pool.add_machine("wn", f"NUM_CPUS = {cpus}\nMEMORY = {memory_mb}")
    world.run_until(1)
    ad = next(ad for ad in manager.core.ads(NOW) if ad.text("MyType") == "Machine")
    assert ad.parent
    pool.close()
    return matching.Slots({"": ad_to_wire(ad.own())}, ad_to_wire(ad.parent))


def shape(number: int, users: int, random: Random) -> matching.Shape:
    cpus = random.choice((1, 1, 1, 2, 4, 8))
    lines = [f"request_cpus = {cpus}", f"request_memory = {cpus * random.randrange(500, 3000, 100)}"]
    lines += [f"requirements = Rack != {random.randrange(20)}"] * (number % 3 == 0)
    submission = submission_of("\n".join(["executable = /bin/work", *lines, "queue"]))
    job = {name: value for name, value in submission.ad.items() if name in KEPT}
    return matching.Shape(number, f"user{number % users}@sim", 0, job | {"RequestDisk": 1000})


def settle(core: CentralManagerCore) -> list[matching.Match]:
    matches: list[matching.Match] = []
    while (due := core.next_step_at()) is not None and due <= NOW.steady:
        matches += [each for _, each in core.step(NOW) if isinstance(each, matching.Match)]
    return matches


def main(machines: int) -> None:
    random, shapes = Random(0), max(1, machines // 2)
    kinds = [first_news(cpus, cpus * each) for cpus in (16, 32, 64, 88) for each in (2048, 4096)]
    core = CentralManagerCore(read_settings(bare_config("COLLECTOR", "hub", "")), NOW, random)
    for number in range(1, machines + 1):
        kind, name = random.choice(kinds), f"slot1@wn{number}"
        own = kind.changed[""] | {"Name": name, "Disk": random.randrange(10**8, 10**9)}
        machine = (kind.machine or {}) | {"Machine": f"wn{number}", "Rack": number % 20}
        core.on_slots(number, matching.Slots({name: own}, machine), NOW)
    core.on_access_point(ACCESS_POINT, "ap")
    core.on_demand(ACCESS_POINT, matching.Advertise([{"MyAddress": "there"}]), NOW)
    settle(core)

    wanted = [shape(number, max(1, machines // 10), random) for number in range(1, shapes + 2)]
    late = wanted.pop()
    late.job |= {"RequestCpus": 1, "RequestMemory": 1}
    began = time.process_time()
    core.on_demand(ACCESS_POINT, matching.Demand(wanted, {each.id: 200 for each in wanted}), NOW)
    matches = settle(core)
    cores = sum(ad_from_wire(match.job).integer("RequestCpus") for match in matches)
    print(f"{len(matches):,} matches for {cores:,} cores: {time.process_time() - began:.2f} s of CPU")

    began = time.process_time()
    core.on_demand(ACCESS_POINT, matching.Demand([late], {late.id: 1}), NOW)
    found = sum(isinstance(each, matching.Match) for _, each in core.step(NOW)) or len(settle(core))
    print(f"{found} match for a new job in that pool: {1000 * (time.process_time() - began):.1f} ms of CPU")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
