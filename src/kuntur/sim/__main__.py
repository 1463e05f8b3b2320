"""python -m kuntur.sim: try many seeds, or tell the story of one."""

import argparse
import sys
import time
import traceback

from kuntur.sim.story import told
from kuntur.sim.trial import Trial, failure_of


def seed_range(text: str) -> range:
    first, last = map(int, text.split(":"))
    if not 0 <= first < last:
        raise ValueError(text)
    return range(first, last)


def replay(seed: int) -> int:
    trial = Trial(seed, keeps_story=True)
    failure = failure_of(trial)
    print("\n".join(map(told, trial.world.story)))
    if failure:
        traceback.print_exception(failure, file=sys.stdout)
    print(f"Seed {seed} {'failed' if failure else 'passed'} at {trial.world.time:.4f}")
    return int(failure is not None)


def search(seeds: range) -> int:
    failures = 0
    for seed in seeds:
        if failure := failure_of(Trial(seed)):
            failures += 1
            place = traceback.extract_tb(failure.__traceback__)[-1]
            print(f"Seed {seed} failed in {place.name}: {failure!r:.300}", flush=True)
    print(f"{len(seeds) - failures} of {len(seeds)} seeds passed, in {time.process_time():.0f} s of CPU")
    if failures:
        print("To see the story of one: python -m kuntur.sim --seed N")
    return int(failures > 0)


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m kuntur.sim", description="Test the roles' cores under faults."
    )
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("--seed", type=int, metavar="N", help="run one seed, and tell its story")
    choice.add_argument(
        "--seeds", type=seed_range, metavar="A:B", help="run seeds A up to but not including B"
    )
    arguments = parser.parse_args()
    if not __debug__:
        parser.error("the simulator's checks are assertions, which -O turns off")
    return search(arguments.seeds) if arguments.seed is None else replay(arguments.seed)


if __name__ == "__main__":
    sys.exit(main())
