"""What the processor can do, and roughly how fast."""

import functools
import itertools
import math
import operator
import time
from collections.abc import Callable

from kuntur.ep.core.terms import Attributes

_FLAGS = ("ssse3", "sse4_1", "sse4_2", "avx", "avx2", "avx512f", "avx512dq", "avx512_vnni")
# What each level of the x86-64 psABI adds, in the kernel's spelling.
_LEVELS = (
    "sse2",
    "cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3",
    "avx avx2 bmi1 bmi2 f16c fma abm movbe xsave",
    "avx512f avx512bw avx512cd avx512dq avx512vl",
)
_NUMBERS = {"CpuFamily": "cpu family", "CpuModelNumber": "model", "CpuCacheSize": "cache size"}
_STEPS, _TRIES = 20_000, 5
# These bring the figures near those of HTCondor's Dhrystone and Linpack.
_MIPS_PER_STEP_PER_S, _KFLOPS_PER_STEP_PER_S = 1.6e-3, 0.11


def processor_attributes(cpuinfo: str) -> Attributes:
    """From the text of /proc/cpuinfo, of which the first processor's part is enough."""
    lines = (line.partition(":") for line in cpuinfo.partition("\n\n")[0].splitlines())
    fields = {name.strip(): value.split() for name, _, value in lines}
    flags = set(fields.get("flags", ()))
    attributes: Attributes = {f"has_{flag}": True for flag in _FLAGS if flag in flags}
    if levels := list(itertools.takewhile(lambda level: flags.issuperset(level.split()), _LEVELS)):
        attributes["Microarch"] = f"x86_64-v{len(levels)}"
    for attribute, field in _NUMBERS.items():
        if (words := fields.get(field)) and words[0].isdecimal():
            attributes[attribute] = int(words[0])
    return attributes


@functools.cache
def this_processor() -> Attributes:
    with open("/proc/cpuinfo") as file:
        return processor_attributes(file.read(1 << 14))


@functools.cache
def benchmarks() -> Attributes:
    """A few milliseconds of loops that run in C, so that the version of Python matters little."""
    reals = [1 + step / _STEPS for step in range(_STEPS)]
    return {
        "Mips": round(
            _steps_per_s(lambda: sum(map(math.gcd, range(_STEPS), range(_STEPS, 0, -1))))
            * _MIPS_PER_STEP_PER_S
        ),
        "KFlops": round(
            _steps_per_s(lambda: math.fsum(map(operator.mul, reals, reals))) * _KFLOPS_PER_STEP_PER_S
        ),
        "LastBenchmark": int(time.time()),
    }


def _steps_per_s(loop: Callable[[], object]) -> float:
    durations = []
    for _ in range(_TRIES):
        began = time.perf_counter()
        loop()
        durations.append(time.perf_counter() - began)
    return _STEPS / min(durations)
