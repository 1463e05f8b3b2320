"""Whatever Kuntur stores in a format of its own carries a version, which is read before anything else."""

from kuntur.model.errors import KunturError


def refuse_if_newer(what: str, version: int, known: int) -> None:
    if version > known:
        raise KunturError(
            f"{what} has format {version}, and this Kuntur knows formats up to {known}. Upgrade Kuntur"
        )
