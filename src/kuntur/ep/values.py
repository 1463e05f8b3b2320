"""Settings whose values are in a language of their own. Each reader raises ConfigError."""

from kuntur.classad import ParseError, Stored, parse_stored
from kuntur.config import Config
from kuntur.model.arguments import split_environment, split_plain, split_plain_environment, split_quoted


def stored(config: Config, setting: str) -> Stored | None:
    text = config.text(setting)
    try:
        return parse_stored(text, old=True) if text else None
    except ParseError as error:
        raise config.error(
            setting, f"is not a ClassAd expression (text needs double quotes): {error}"
        ) from None


def attribute_names(config: Config, setting: str) -> tuple[str, ...]:
    names = config.words(setting)
    for name in names:
        if not (name.isascii() and name.isidentifier()):
            raise config.error(setting, f"lists {name!r:.60}, which is not an attribute's name")
    return tuple(names)


def environment(config: Config, setting: str) -> dict[str, str]:
    text = config.text(setting)
    try:
        return split_environment(_unquoted(text)) if _is_quoted(text) else split_plain_environment(text)
    except ValueError as error:
        raise config.error(setting, f"is not an environment: {error}") from None


def arguments(config: Config, setting: str) -> list[str]:
    text = config.text(setting)
    try:
        return split_quoted(_unquoted(text)) if _is_quoted(text) else split_plain(text)
    except ValueError as error:
        raise config.error(setting, f"is not a list of arguments: {error}") from None


def _is_quoted(text: str) -> bool:
    return len(text) > 1 and text[0] == text[-1] == '"'


def _unquoted(text: str) -> str:
    return text[1:-1].replace('""', '"')
