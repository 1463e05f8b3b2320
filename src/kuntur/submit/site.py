"""All that a job's ad depends on beside its description: who submits it, where and when; the site's rules."""

import os
import time
from collections.abc import Mapping
from typing import NamedTuple

from kuntur.classad import ParseError, Stored, unparse
from kuntur.config import Config, ConfigError
from kuntur.config.settings.submit import SETTINGS
from kuntur.model.service import user_name

PLATFORM_MACROS = ("ARCH", "OPSYS", "OPSYSANDVER", "OPSYSMAJORVER", "OPSYSVER", "SPOOL")


class Site(NamedTuple):
    """Plain data, so that a factory can take it to the AP."""

    user: str
    directory: str
    now: int
    environ: Mapping[str, str]
    # The settings of submission as text. A boolean is empty when false.
    settings: Mapping[str, str]
    # From SUBMIT_ATTRS: names, with a "+" on those that override commands, and their expressions.
    attributes: Mapping[str, str]
    # The AP's own commands, each with an example value that gives its type.
    extended_commands: Mapping[str, str]
    # A dry run makes ads even for what the pool cannot carry out.
    is_dry_run: bool = False
    is_spooling: bool = False
    # JobSubmitMethod: 0 for condor_submit, 1 for DAGMan, 2 for the Python API.
    method: int = 0

    @classmethod
    def here(cls, config: Config, extended_commands: str | None = None) -> "Site":
        """This process's own. `extended_commands` are an access point's; by default, this machine's."""
        if extended_commands is None:
            extended_commands = config.text("EXTENDED_SUBMIT_COMMANDS")
        settings = {name: config.text(name) for name in (*PLATFORM_MACROS, "FILESYSTEM_DOMAIN")}
        for name, type_, _, _ in SETTINGS:
            if type_ == "boolean":
                settings[name] = "true" if config.boolean(name) else ""
            elif type_ == "integer":
                settings[name] = str(config.integer(name))
            elif "<" not in name:
                settings[name] = config.text(name)
        return cls(
            user_name(os.geteuid()),
            os.getcwd(),
            int(time.time()),
            config.environ,
            settings,
            _submit_attributes(config),
            command_examples(extended_commands),
        )


def _submit_attributes(config: Config) -> dict[str, str]:
    attributes = {}
    for setting in ("SUBMIT_ATTRS", "SUBMIT_EXPRS", "SYSTEM_SUBMIT_ATTRS"):
        for word in config.words(setting):
            name = "+" + word[3:] if word[:3].lower() == "my." else word
            if text := config.text(name.removeprefix("+")):
                attributes[name] = text
    return attributes


def command_examples(text: str) -> dict[str, str]:
    if not text.strip():
        return {}
    from kuntur.classad.formats import read_ads

    commands: dict[str, Stored] = {}
    try:
        for ad in read_ads(text):
            commands.update(ad.items())
    except ParseError as error:
        raise ConfigError(f"EXTENDED_SUBMIT_COMMANDS is not a ClassAd: {error}") from None
    return {name: unparse(example, old=True) for name, example in commands.items()}
