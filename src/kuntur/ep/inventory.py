"""Running the programs that say what resources a machine has."""

import logging
import os
import subprocess

from kuntur.classad import Ad, ParseError
from kuntur.classad.formats.long_form import parse_assignment
from kuntur.config import Config, ConfigError
from kuntur.config.conditions import literal_truth
from kuntur.ep.resources import declared_resources, is_inventory
from kuntur.ep.values import arguments
from kuntur.gpus import has_driver

PATIENCE_S = 60
_NO_GPUS = Ad({"DetectedGPUs": 0})


class Inventories:
    """A program is run again only when its command line has changed."""

    def __init__(self) -> None:
        self._printed: dict[tuple[str, ...], Ad] = {}

    def take(self, config: Config) -> dict[str, Ad]:
        """By resource. Raises ConfigError."""
        declared = declared_resources(config)
        found = {
            name: self._run(config, setting, arguments(config, setting))
            for name, setting in declared.items()
            if is_inventory(setting)
        }
        if "GPUs" not in declared and _wants_detection(config):
            found["GPUs"] = self._detect_gpus(config) if has_driver() else _NO_GPUS
        return found

    def _detect_gpus(self, config: Config) -> Ad:
        options = arguments(config, "STARTD_DETECT_GPUS")
        command = [os.path.join(config.text("LIBEXEC"), "condor_gpu_discovery")]
        command += ["-properties"] if literal_truth(config.text("STARTD_DETECT_GPUS")) else options
        try:
            return self._run(config, "STARTD_DETECT_GPUS", command)
        except ConfigError as error:  # nobody asked for them, so the cores are offered all the same
            logging.warning("Offering no GPUs: %s", error)
            self._printed[tuple(command)] = _NO_GPUS
            return _NO_GPUS

    def _run(self, config: Config, setting: str, command: list[str]) -> Ad:
        if tuple(command) in self._printed:
            return self._printed[tuple(command)]
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=PATIENCE_S
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise config.error(setting, f"could not be run: {error}") from None
        complaint = done.stderr.strip()[-500:]
        if done.returncode:
            raise config.error(
                setting, f"ended with status {done.returncode}: {complaint or 'it said nothing'}"
            )
        if complaint:
            logging.warning("%s says: %s", command[0], complaint)
        lines = (line.strip() for line in done.stdout.removeprefix("\ufeff").splitlines())
        try:
            printed = Ad(parse_assignment(line) for line in lines if line and line[0] not in "#-")
        except ParseError as error:
            raise config.error(setting, f"printed what is not a ClassAd: {error}") from None
        self._printed[tuple(command)] = printed
        return printed


def _wants_detection(config: Config) -> bool:
    text, allowed = config.text("STARTD_DETECT_GPUS"), config.text("MACHINE_RESOURCE_NAMES").lower()
    return bool(text) and literal_truth(text) is not False and (not allowed or "gpus" in allowed)
