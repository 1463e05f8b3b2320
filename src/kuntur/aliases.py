"""Offering Kuntur's Python APIs under the names of HTCondor's modules."""

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

PACKAGES = {
    "classad": "kuntur.classad1",
    "classad2": "kuntur.classad2",
    "htcondor": "kuntur.htcondor1",
    "htcondor2": "kuntur.htcondor2",
}
SUBMODULES = ("dags", "htchirp", "personal")
# A link, beside those modules, to the folder in which Kuntur's own Python finds pcre2.
PCRE2_RECORD = "kuntur-pcre2"


def stand_in(name: str) -> None:
    """Called by the stub module of that name, which is then replaced."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
        sys.meta_path.append(_Lender(os.path.dirname(sys.modules[name].__file__ or "")))
    sys.modules[name] = import_module(PACKAGES[name])


class _Finder:
    """Left to itself, `import htcondor2.dags` would load a second copy, with classes of its own."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, submodule, *_ = *name.split("."), ""
        if package in ("htcondor", "htcondor2") and submodule in SUBMODULES:
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        sys.modules[name] = import_module("kuntur.htcondor2." + name.partition(".")[2])


class _Lender:
    """A Python with no pcre2 of its own borrows Kuntur's, which loads if it was built for that version."""

    def __init__(self, folder: str) -> None:
        self._folders = [os.path.join(folder, PCRE2_RECORD)]

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, self._folders) if name == "pcre2" else None


_FINDER = _Finder()
