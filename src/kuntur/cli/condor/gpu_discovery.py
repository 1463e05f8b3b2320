"""condor_gpu_discovery"""

import os
import re
import sys
from collections.abc import Iterator

from kuntur.classad import unparse
from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.gpus.cards import MODELS, Card, Properties, simulated

SHARES_MAX = 256
SIMULATED_MAX = 64

_OWN = ("DeviceFiles", "DevicePciBusId", "DeviceUuid")
_OPTIONS = (
    Option("prop|erties", "", "each GPU's name, capability, memory and driver"),
    Option("ex|tra", "", "its clock too"),
    Option("dyn|amic", "", "its temperature, fan, power and memory errors"),
    Option("nest|ed", "", "an ad for each GPU, which require_gpus needs (the default)"),
    Option("not-nest|ed", "", "attributes with the GPU's id before their names"),
    Option("mix|ed", "", "repeat for each GPU what all have in common"),
    Option("short|-uuid", "", "ids such as GPU-6a96bd13 (the default)"),
    Option("uuid", "", "whole UUIDs as ids"),
    Option("by-i|ndex", "", "ids such as CUDA0"),
    Option("pre|fix", "TEXT", "what stands for CUDA in those"),
    Option("tag", "NAME", "the resource's name, if not GPUs"),
    Option("dev|ice", "N", "only the GPU with this index; may be repeated"),
    Option("dirty|-environment", "", "only the GPUs in CUDA_VISIBLE_DEVICES"),
    Option("rep|eat", "[N]", "list each GPU N times (2), for that many jobs to share"),
    Option("div|ide", "[N]", "the same, and divide its GlobalMemoryMb"),
    Option("pack|ed", "", "put a GPU's repeats side by side"),
    Option("conf|ig", "", "print settings instead of attributes"),
    Option("cron", "", "leave out the list of GPUs"),
    Option("sim|ulate", "", f"make up N GPUs of model D, 0 to {len(MODELS) - 1}", suffix="D[,N[,D,N]...]"),
    Option("cuda nvcuda cudart", "", "NVIDIA's GPUs, as without it"),
    *unsupported("hip", "opencl", "verb|ose", "diag|nostic"),
)


@command("condor_gpu_discovery", "[options]", _OPTIONS)
def main(arguments: Arguments) -> int:
    if arguments.positionals:
        raise UsageError(f"unexpected {arguments.positionals[0]!r}; -help lists the options")
    sharing, shares = arguments.last("repeat", "divide"), 1
    if sharing:
        shares = _count(sharing.values[0] if sharing.values else "2", 1, SHARES_MAX, sharing.name)
    cards = _by_id(arguments, _chosen(arguments, _find(arguments)))
    ids = [name for name in cards for _ in range(shares)] if "packed" in arguments else [*cards] * shares
    tag, listed = arguments.value("tag") or "GPUs", ", ".join(ids)
    if "config" in arguments:
        print(f"Detected{tag}={listed or 0}\nNUM_DETECTED_{tag}={len(ids)}")
    elif "cron" not in arguments:
        print(f"Detected{tag}={unparse(listed or 0)}")
    divisor = shares if sharing and sharing.name == "divide" else 1
    for line in _lines(arguments, {name: _wanted(arguments, card, divisor) for name, card in cards.items()}):
        print(line)
    return 0


def _count(text: str, least: int, most: int, option: str) -> int:
    if not (re.fullmatch("[0-9]{1,9}", text) and least <= int(text) <= most):
        raise UsageError(f"-{option} needs a number from {least} to {most}, not {text!r}")
    return int(text)


def _find(arguments: Arguments) -> list[Card]:
    given = arguments.last("simulate")
    if given is None:
        from kuntur.gpus.nvml import discover

        return discover(lambda complaint: print(complaint, file=sys.stderr))
    words, models = (given.suffix or "0").split(","), list[int]()
    for model, number in zip(words[::2], [*words[1::2], "1"], strict=False):
        count = _count(number, 0, SIMULATED_MAX - len(models), "simulate")
        models += [_count(model, 0, len(MODELS) - 1, "simulate")] * count
    return [simulated(model, number) for number, model in enumerate(models)]


def _chosen(arguments: Arguments, cards: list[Card]) -> list[Card]:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES") if "dirty-environment" in arguments else None
    if visible is None and "device" not in arguments:
        return cards
    names = {*arguments.values("device"), *(visible or "").replace(",", " ").split()}
    return [card for card in cards if str(card.number) in names or card.uuid.startswith(tuple(names))]


def _by_id(arguments: Arguments, cards: list[Card]) -> dict[str, Card]:
    """CUDA finds a MIG instance only by its whole UUID."""
    style, prefix = arguments.last("short-uuid", "uuid", "by-index"), arguments.value("prefix") or "CUDA"
    shorts = [card.uuid[: len("GPU-6a96bd13")] for card in cards]

    def id_of(card: Card, short: str) -> str:
        if card.uuid.startswith("MIG-") or (style and style.name == "uuid") or shorts.count(short) > 1:
            return card.uuid
        return f"{prefix}{card.number}" if style and style.name == "by-index" else short

    return {id_of(card, short): card for card, short in zip(cards, shorts, strict=True)}


def _wanted(arguments: Arguments, card: Card, divisor: int) -> Properties:
    wanted: Properties = {}
    if any(option in arguments for option in ("properties", "extra", "dynamic")):
        wanted |= card.properties
    wanted |= (card.extras if "extra" in arguments else {}) | (
        card.conditions if "dynamic" in arguments else {}
    )
    if divisor > 1 and isinstance(memory_mb := wanted.get("GlobalMemoryMb"), int):
        wanted |= {"DeviceMemoryMb": memory_mb, "GlobalMemoryMb": memory_mb // divisor}
    return dict(sorted(wanted.items()))


def _lines(arguments: Arguments, cards: dict[str, Properties]) -> Iterator[str]:
    if not any(cards.values()):
        return
    first, *others = cards.values()
    common = {
        name: value
        for name, value in first.items()
        if "mixed" not in arguments and name not in _OWN and all(other.get(name) == value for other in others)
    }
    own = {
        name: {key: value for key, value in card.items() if key not in common} for name, card in cards.items()
    }
    style = arguments.last("nested", "not-nested")
    if style and style.name == "not-nested":
        groups = {arguments.value("prefix") or "CUDA": common, **own}
        yield from (f"{_name(name)}{each}" for name, group in groups.items() for each in _assignments(group))
        return
    ads = ({"Common": common} if common else {}) | {name: {"id": name} | card for name, card in own.items()}
    yield from (f"{_name(name)}=[ {'; '.join(_assignments(ad))}; ]" for name, ad in ads.items())


def _name(device: str) -> str:
    return re.sub(r"\W", "_", device)


def _assignments(properties: Properties) -> list[str]:
    return [f"{name}={unparse(value, old=True)}" for name, value in properties.items()]
