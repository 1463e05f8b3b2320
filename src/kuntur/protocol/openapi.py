"""The public routes of the HTTP API. A route that is not listed here is private, and may change.

python -m kuntur.protocol.openapi > docs/openapi.json
"""

import json
import re
from typing import Any, NamedTuple, TypedDict

import msgspec

from kuntur.classad import WireAd, WireValue
from kuntur.model.identity import Level
from kuntur.model.states import ActionResult
from kuntur.protocol import requests, tunnels


class Refusal(TypedDict):
    error: str


class Status(TypedDict):
    role: str
    version: str


class Identity(TypedDict):
    identity: str
    method: str
    objections: dict[Level, str]


class Reservation(TypedDict):
    cluster: int


class Submitted(TypedDict):
    cluster: int
    jobs: int
    warnings: list[str]


class Acted(TypedDict):
    totals: dict[ActionResult, int]
    results: dict[str, ActionResult]


class Count(TypedDict):
    count: int


class Group(TypedDict):
    cluster: int
    ad: WireAd
    counts: list[tuple[int, int]]
    first_proc: int | None
    last_proc: int | None
    submitted: int
    departed: int
    unmaterialized: int


class Operation(NamedTuple):
    roles: str
    route: str
    level: Level
    summary: str
    body: Any
    answer: Any
    """A list stands for lines of such lists, and bytes for a stream."""


Found = list[WireAd | list[WireValue]]

# fmt: off
OPERATIONS = (
    Operation("ap cm", "GET /v1/status", Level.READ, "The role and its version", None, Status),
    Operation("ap cm", "GET /v1/ping", Level.READ, "Who you are taken for, and the levels that you lack",
              None, Identity),
    Operation("ap", "POST /v1/clusters", Level.WRITE, "Reserve a cluster's id", None, Reservation),
    Operation("ap", "POST /v1/jobs", Level.WRITE, "Queue a reserved cluster", requests.Submission, Submitted),
    Operation("ap", "POST /v1/jobs/query", Level.READ, "Jobs in the queue", requests.Query, Found),
    Operation("ap", "POST /v1/jobs/summary", Level.READ, "Jobs counted by cluster and JobStatus",
              requests.Summarize, list[Group]),
    Operation("ap", "POST /v1/jobs/edit", Level.WRITE, "Change jobs' attributes", requests.Edit, Count),
    Operation("ap", "POST /v1/jobs/{job}/tunnel/read", Level.WRITE, "A running job's output, or another file",
              tunnels.Read, bytes),
    Operation("ap", "POST /v1/jobs/act", Level.WRITE, "Hold, release, remove, suspend or vacate jobs",
              requests.Act, Acted),
    Operation("ap", "GET /v1/jobs/{job}/events", Level.READ, "A job's events, until it ends",
              None, list[WireAd]),
    Operation("ap", "POST /v1/history/query", Level.READ, "Jobs that have left the queue, and past attempts",
              requests.HistoryQuery, Found),
    Operation("cm", "POST /v1/ads/query", Level.READ, "Slots, access points and other ads",
              requests.AdQuery, Found),
    Operation("cm", "POST /v1/ads", Level.DAEMON, "Advertise ads", requests.Advertisement, Count),
    Operation("cm", "POST /v1/ads/invalidate", Level.DAEMON, "Withdraw ads", requests.Invalidation, Count),
)
# fmt: on


def document() -> dict[str, Any]:
    kinds = list(
        dict.fromkeys([Refusal, *(kind for each in OPERATIONS for kind in (each.body, each.answer))])
    )
    made, components = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
    schemas = dict(zip(kinds, made, strict=True))

    def content(kind: Any) -> dict[str, Any]:
        if kind is bytes:
            return {"content": {"application/octet-stream": {}}}
        media = "application/x-ndjson" if schemas[kind].get("type") == "array" else "application/json"
        return {"content": {media: {"schema": schemas[kind]}}}

    paths: dict[str, dict[str, Any]] = {}
    for roles, route, level, summary, body, answer in OPERATIONS:
        method, path = route.split()
        paths.setdefault(path, {})[method.lower()] = {
            "tags": roles.split(),
            "summary": summary,
            "description": f"Needs the level {level}.",
            "parameters": [
                {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
                for name in re.findall(r"{(\w+)}", path)
            ],
            **({"requestBody": {"required": True} | content(body)} if body else {}),
            "responses": {
                "200": {"description": "The answer"} | content(answer),
                "default": {"description": "A refusal"} | content(Refusal),
            },
        }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Kuntur", "version": "1"},
        "tags": [
            {"name": "ap", "description": "Access point"},
            {"name": "cm", "description": "Central manager"},
        ],
        "security": [{"token": []}, {}],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


if __name__ == "__main__":
    print(json.dumps(document(), indent=1))
