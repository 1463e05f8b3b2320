"""Changes to an ad: new values by name, where None takes an attribute away."""

from collections.abc import Mapping

from kuntur.classad import Ad, Stored, WireValue, from_wire, to_wire


def changes_to_wire(changes: Mapping[str, Stored | None]) -> dict[str, WireValue | None]:
    return {name: None if value is None else to_wire(value) for name, value in changes.items()}


def changes_from_wire(changes: Mapping[str, WireValue | None]) -> dict[str, Stored | None]:
    return {name: None if value is None else from_wire(value) for name, value in changes.items()}


def apply_changes(ad: Ad, changes: Mapping[str, Stored | None]) -> None:
    for name, value in changes.items():
        if value is None:
            ad.pop(name, None)
        else:
            ad[name] = value
