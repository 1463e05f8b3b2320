"""Serving a role's figures to Prometheus. Nothing here runs, or loads its library, until the first scrape."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from aiohttp import web

from kuntur import __version__
from kuntur.model.identity import Level
from kuntur.model.wording import as_utf8
from kuntur.net.door import needing

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
OUTCOMES = ("exited", "evicted", "failed", "declined")
"""Each is counted from 0, or Prometheus would miss its first rise."""


class Metric(NamedTuple):
    """A counter if its name ends in _total, and otherwise a gauge."""

    name: str
    help: str
    values: float | Mapping[Any, float]
    """With one label, by its value; with several, by a tuple of theirs."""
    labels: tuple[str, ...] = ()


def metrics_route(role: str, measure: Callable[[], Awaitable[Iterable[Metric]]]) -> web.RouteDef:
    """Every name starts with the role's, so the answers of a machine's roles can be put end to end."""

    async def on_scrape(_: web.Request) -> web.Response:
        version = Metric("build_info", "The version of Kuntur.", {__version__: 1}, ("version",))
        metrics = [version, *await measure()]
        return exposition(await asyncio.to_thread(_render, f"kuntur_{role}", metrics))

    return needing(Level.READ, web.get("/v1/metrics", on_scrape))[0]


def exposition(text: str) -> web.Response:
    return web.Response(body=text.encode(), headers={"Content-Type": CONTENT_TYPE})


def _render(prefix: str, metrics: list[Metric]) -> str:
    from prometheus_client import CollectorRegistry, ProcessCollector, core, generate_latest

    class Figures:
        def collect(self) -> Iterator[core.Metric]:
            for name, help, values, labels in metrics:
                kind = core.CounterMetricFamily if name.endswith("_total") else core.GaugeMetricFamily
                family = kind(f"{prefix}_{name}", help, labels=labels)
                for key, value in values.items() if isinstance(values, Mapping) else [((), values)]:
                    words = key if isinstance(key, tuple) else (key,)
                    family.add_metric([as_utf8(word) for word in words], value)
                yield family

    registry = CollectorRegistry()
    registry.register(Figures())
    ProcessCollector(prefix, registry=registry)
    return generate_latest(registry).decode()
