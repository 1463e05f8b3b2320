"""`kuntur ap`, `cm` and `ep`"""

import json
import sys
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import typer

from kuntur.cli.condor import slot_tables
from kuntur.cli.condor.table import Heading, render
from kuntur.cli.verbs import Json, Pool
from kuntur.client import AccessPoint, CentralManager
from kuntur.config import Config, load
from kuntur.model.errors import KunturError

ap = typer.Typer(no_args_is_help=True, help="Look at the pool's access points.")
cm = typer.Typer(no_args_is_help=True, help="Look at the central manager.")
ep = typer.Typer(no_args_is_help=True, help="Look at the pool's execution points.")

Names = Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="By default, all in the pool.")]
Row = dict[str, Any]

PATIENCE_S = 10
GOOD = "Good"
_JOB_STATES = ("idle", "running", "held")
_SLOT = {
    "name": "Name",
    "type": "SlotType",
    "state": "State",
    "activity": "Activity",
    "cpus": "Cpus",
    "memory": "Memory",
}


@ap.command("status")
def ap_status(names: Names = None, pool: Pool = None, as_json: Json = False) -> None:
    """Say whether each access point is well, and count its jobs. Exits with 1 if one is not."""
    config = load()
    ads = _ads(CentralManager(config, pool), "Scheduler", names or [], ["Name", "MyAddress"])
    rows = [{"name": ad["Name"]} | _access_point_health(config, ad["MyAddress"]) for ad in ads]
    _print(
        rows,
        {"name": "Access Point", "health": "Health"} | {each: each.title() for each in _JOB_STATES},
        as_json,
    )
    for row in rows if not as_json else ():
        if row["trouble"]:
            print(f"{row['name']}: {row['trouble']}")
    if any(row["health"] != GOOD for row in rows):
        raise typer.Exit(1)


@cm.command("status")
def cm_status(pool: Pool = None, as_json: Json = False) -> None:
    """Say that the central manager answers, and count what reports to it."""
    manager = CentralManager(load(), pool)
    manager.connection.silence_max_s = PATIENCE_S
    ads = [tuple(map(str, row)) for row in manager.query().rows(["MyType", "Name", "Machine"])]
    slots = [machine for kind, _, machine in ads if kind == "Machine"]
    row = {
        "name": next(name for kind, name, _ in ads if kind == "Collector"),
        "health": GOOD,
        "access_points": sum(kind == "Scheduler" for kind, _, _ in ads),
        "machines": len(set(slots)),
        "slots": len(slots),
    }
    _print([row], {key: key.replace("_", " ").title() for key in row} | {"name": "Central Manager"}, as_json)


@ep.command("status")
def ep_status(names: Names = None, pool: Pool = None, as_json: Json = False) -> None:
    """List the slots of execution points."""
    ads = _ads(CentralManager(load(), pool), "Machine", names or [], list(_SLOT.values()))
    rows = [{key: ad[name] for key, name in _SLOT.items()} for ad in ads]
    _print(
        rows,
        {key: key.title() for key in _SLOT} | {"name": "Slot", "cpus": "CPUs", "memory": "Memory (MB)"},
        as_json,
    )
    if not as_json:
        print(f"\nTotal slots: {len(rows)}")


def _ads(manager: CentralManager, kind: str, names: Sequence[str], attributes: list[str]) -> list[Row]:
    found: dict[str, Row] = {}
    for name in names or [""]:
        rows = list(manager.query([kind], slot_tables.named(name) if name else None).rows(attributes))
        if name and not rows:
            raise KunturError(
                f"The pool has no {'access' if kind == 'Scheduler' else 'execution'} point {name}"
            )
        for row in rows:
            values = (value if isinstance(value, str | int | float) else None for value in row)
            found[str(row[0])] = dict(zip(attributes, values, strict=True))
    return [found[name] for name in sorted(found, key=slot_tables.natural)]


def _access_point_health(config: Config, address: str) -> Row:
    try:
        access_point = AccessPoint(config, address)
        access_point.connection.silence_max_s = PATIENCE_S
        status = access_point.status()
    except KunturError as error:
        return {"health": "Unreachable", "trouble": str(error)} | dict.fromkeys(_JOB_STATES)
    trouble = status["trouble"] or None
    return {"health": "Troubled" if trouble else GOOD, "trouble": trouble} | {
        each: status["totals"][each] for each in _JOB_STATES
    }


def _print(rows: list[Row], titles: Mapping[str, str], as_json: bool) -> None:
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    texts = (["" if row[key] is None else str(row[key]) for key in titles] for row in rows)
    sys.stdout.writelines(render([Heading(title, 0, "  ") for title in titles.values()], texts))
