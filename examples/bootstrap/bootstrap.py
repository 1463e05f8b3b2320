#!/usr/bin/env python3
"""The three steps of bootstrap.dag: sample | resample SEED RETRY | interval."""

import random
import statistics
import sys
from pathlib import Path

SAMPLE_SIZE = 400
RESAMPLES = 500


def numbers(path: Path) -> list[float]:
    return [float(word) for word in path.read_text().split()]


def sample() -> None:
    """Skewed data whose true median is 1."""
    draw = random.Random(0)
    print(*(draw.lognormvariate(0, 1) for _ in range(SAMPLE_SIZE)), sep="\n")


def resample(seed: str, retry: str) -> None:
    if (seed, retry) == ("3", "0"):
        sys.exit("resample 3 fails its first try on purpose, to show RETRY")
    data, draw = numbers(Path("sample.out")), random.Random(seed)
    print(*(statistics.median(draw.choices(data, k=len(data))) for _ in range(RESAMPLES)), sep="\n")


def interval() -> None:
    [level] = numbers(Path("level.txt"))
    if not 0 < level < 1:
        print(f"level.txt holds {level:g}, but a confidence level lies between 0 and 1", file=sys.stderr)
        sys.exit(2)
    medians = sorted(median for path in Path().glob("resample*.out") for median in numbers(path))
    tail = int(len(medians) * (1 - level) / 2)
    print(f"With {level:.0%} confidence the median is from {medians[tail]:.3f} to {medians[-1 - tail]:.3f}")


if __name__ == "__main__":
    step, *arguments = sys.argv[1:]
    {"sample": sample, "resample": resample, "interval": interval}[step](*arguments)
