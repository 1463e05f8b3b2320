"""This installation as one file, for a machine that has only Python, and perhaps no network."""

import io
import os
import re
import tarfile
from importlib import metadata

import kuntur

_ONLY_FOR_COMMANDS = ("rich", "typer")


def write_bundle(path: str) -> None:
    """own/ is Kuntur, and shipped/ what it needs. For another kind of Python, requirements.txt names that."""
    requirements = [each for each in _requirements("kuntur") if _name_in(each) not in _ONLY_FOR_COMMANDS]
    with tarfile.open(path, "w:gz", compresslevel=1, dereference=True) as archive:
        archive.add(kuntur.__path__[0], "own/kuntur")
        for distribution in _with_their_needs(requirements):
            for file in distribution.files or ():
                if ".." not in file.parts and os.path.isfile(source := str(file.locate())):
                    archive.add(source, f"shipped/{file}")
        text, member = "\n".join(requirements).encode(), tarfile.TarInfo("requirements.txt")
        member.size = len(text)
        archive.addfile(member, io.BytesIO(text))


def _with_their_needs(requirements: list[str]) -> list[metadata.Distribution]:
    """One that is not installed is for another system or Python."""
    found: dict[str, metadata.Distribution] = {}
    pending = list(requirements)
    while pending:
        for distribution in list(metadata.distributions(name=_name_in(pending.pop())))[:1]:
            if distribution.name not in found:
                found[distribution.name] = distribution
                pending += _requirements(distribution.name)
    return list(found.values())


def _requirements(name: str) -> list[str]:
    return [each for each in metadata.requires(name) or () if not re.search(r";.*\bextra\b", each)]


def _name_in(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement, maxsplit=1)[0].lower()
