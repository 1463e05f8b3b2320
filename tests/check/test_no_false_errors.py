"""`kuntur check` finds no error in any file of the conformance suite that real HTCondor takes."""

import json
import os
import re
import runpy

import pytest
from support.components import REPOSITORY

from kuntur.cli.check import Checker, Kind

CONFORMANCE = REPOSITORY / "conformance"
LANGUAGES = runpy.run_path(str(CONFORMANCE / "languages"))
HERE_DOCUMENT = r"(?ms)^\s*(?:cat >\s*(\S+\.(?:sub|dag))|[^\n]*\bsubmit\b[^\n<]*) <<'END'[^\n]*\n(.*?)^END$"


def lay_out(folder, files):
    for name, text in files.items():
        path = folder / name
        (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
        if not name.endswith("/"):
            path.write_bytes(text.encode())
            path.chmod(0o755 if text.startswith("#!") else 0o644)


def errors_in(folder, file, kind=None, definitions=(), variables=None):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name, value in {"CONDOR_CONFIG": f"{folder}/condor_config", **(variables or {})}.items():
            patch.setenv(name, value)
        errors = Checker(None, is_offline=True).check(file, kind, definitions).errors
        # A dry run takes a job whose inputs are missing, and a scenario makes files in other ways too.
        missing = (
            re.search(r"(?:there is no (?:folder )?(?=/)|cannot read )([^;:]*)", each) for each in errors
        )
        return [
            each for each, name in zip(errors, missing, strict=True) if not name or os.path.exists(name[1])
        ]


def valid_cases(language, tmp_path):
    for path in sorted(CONFORMANCE.glob(f"cases/{language}*.jsonl")):
        for number, line in enumerate(path.read_text().splitlines()):
            folder = tmp_path / f"{path.stem}-{number}"
            case = json.loads(line.replace("@DIR@", str(folder)))
            if case["expected"] != LANGUAGES["REFUSED"]:
                yield case, folder


def test_submit_cases(tmp_path):
    checked, false = 0, {}
    for case, folder in valid_cases("submit", tmp_path):
        arguments = case.get("args", ["job.sub"])
        if any(word.startswith("-") for word in arguments):
            continue  # the file is not the whole of it
        config = LANGUAGES["SUBMIT_HOST"] + case.get("config", "")
        lay_out(folder, {"condor_config": config, "job.sub": case["submit"], **case.get("files", {})})
        definitions = [word for word in arguments if "=" in word]
        if errors := errors_in(folder, "job.sub", None, definitions, case.get("env")):
            false[case["id"]] = errors
        checked += 1
    assert not false
    assert checked > 500


def test_configuration_cases(tmp_path):
    checked, false = 0, {}
    for case, folder in valid_cases("config", tmp_path):
        if "ask" in case:
            lay_out(folder, {"condor_config": case.get("config", ""), **case.get("files", {})})
            if errors := errors_in(folder, "condor_config", Kind.CONFIG, (), case.get("env")):
                false[case["id"]] = errors
            checked += 1
    assert not false
    assert checked > 500


def test_configurations_of_scenarios(tmp_path):
    paths = sorted(CONFORMANCE.glob("scenarios/*/*.config"))
    found = {
        path.name: errors_in(tmp_path, str(path), None, (), {"SCENARIO_DIR": str(path.parent)})
        for path in paths
    }
    assert {name: errors for name, errors in found.items() if errors} == {}
    assert len(found) > 50


def test_files_that_scenarios_write(tmp_path):
    """Some are wrong on purpose, and some are only part of another."""
    checked, false = 0, {}
    for path in sorted(CONFORMANCE.glob("scenarios/*/*.sh")):
        script, settings = path.read_text(), path.with_suffix(".config")
        folder = tmp_path / path.parent.name / path.stem
        files = {
            name or f"{at}.sub": text for at, (name, text) in enumerate(re.findall(HERE_DOCUMENT, script))
        }
        lay_out(folder, {"condor_config": settings.read_text() if settings.exists() else "", **files})
        for name in files:
            if not re.search(rf"(?i)(refused .*|include +){re.escape(os.path.basename(name))}", script):
                errors = errors_in(folder, name)
                false |= {f"{path.stem}/{name}": errors} if errors else {}
                checked += 1
    assert not false
    assert checked > 70
