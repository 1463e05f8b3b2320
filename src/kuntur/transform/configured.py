"""Transforms that a configuration holds, in the present syntax or as the ClassAd of older sites."""

import re
from collections.abc import Iterator

from kuntur.classad import Ad, ParseError, parse, unparse
from kuntur.config import Config, ConfigError, Line, Origin, logical_lines
from kuntur.transform.rules import Transform

# Prefixes of the older syntax's attributes, in the order that they act.
_OLD_VERBS = {"copy_": "COPY", "delete_": "DELETE", "set_": "SET", "eval_set_": "EVALSET"}


def job_transforms(config: Config) -> list[Transform]:
    """Those of JOB_TRANSFORM_NAMES, in order. A name without rules becomes one of the config's notices."""
    transforms = []
    for name in config.distinct_words("JOB_TRANSFORM_NAMES"):
        if not config.is_set(f"JOB_TRANSFORM_{name}"):
            complaint = f"lists {name}, but JOB_TRANSFORM_{name} is not set"
            config.notices.append(str(config.error("JOB_TRANSFORM_NAMES", complaint)))
        elif name.upper() != "NAMES":
            transforms.append(configured_transform(config, "JOB_TRANSFORM_", name))
    return transforms


def configured_transform(config: Config, prefix: str, name: str) -> Transform:
    setting = prefix + name
    text = config.raw(setting)
    if not text:
        raise ConfigError(f"{setting} is not set")
    source = f"{config.origin(setting)}, in {setting}"
    lines = _from_old_syntax(config, setting, source) if text.startswith("[") else logical_lines(text, source)
    transform = Transform(name, lines, config.snapshot(), dict(config.environ))
    if transform.repetition:
        raise ConfigError("only a rules file can have TRANSFORM with arguments", transform.repetition.origin)
    return transform


def _from_old_syntax(config: Config, setting: str, source: str) -> Iterator[Line]:
    try:
        rules = parse(config.text(setting)).evaluate()
    except ParseError as error:
        raise config.error(setting, f"is not a ClassAd: {error}") from None
    if not isinstance(rules, Ad):
        raise config.error(setting, "is not a ClassAd")
    texts = []
    if "Requirements" in rules:
        # That syntax called the job TARGET.
        condition = re.sub(
            r'(?i)("(?:[^"\\]|\\.)*")|\btarget\.', r"\1", unparse(rules["Requirements"], old=True)
        )
        texts.append(f"REQUIREMENTS {condition}")
    for prefix, verb in _OLD_VERBS.items():
        for name in sorted(rules, key=str.lower):
            if name.lower().startswith(prefix):
                argument = rules.text(name) if verb == "COPY" else unparse(rules[name], old=True)
                texts.append(f"{verb} {name[len(prefix) :]} {argument}")
    return (Line(text.replace("$(", "$(DOLLAR)("), Origin(source)) for text in texts)
