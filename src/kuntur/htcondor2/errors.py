"""Failures, as programs written for HTCondor catch them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from kuntur.config import ConfigError
from kuntur.model.errors import KunturError


class HTCondorException(Exception):
    """The base of what this API raises, apart from TypeError and KeyError."""


# Version 1 has these names and bases. Version 2 raises a plain ValueError in some of the same places.
class HTCondorValueError(HTCondorException, ValueError, RuntimeError):
    """A description, an expression or another argument is wrong."""


class HTCondorIOError(HTCondorException, OSError, RuntimeError, ValueError):
    """A role refused or did not answer, or a file could not be used."""


class NotSupported(HTCondorException):
    """HTCondor has this and Kuntur does not."""


@contextmanager
def translated() -> Iterator[None]:
    """Also a decorator, for every method that reaches a role, a file or the configuration."""
    try:
        yield
    except HTCondorException:
        raise
    except ConfigError as error:
        raise HTCondorValueError(str(error)) from None
    except (KunturError, OSError) as error:
        raise HTCondorIOError(str(error)) from error


def unsupported(what: str, because: str) -> Callable[..., NoReturn]:
    """A function or method that only refuses."""

    def refuse(*arguments: object, **keywords: object) -> NoReturn:
        raise NotSupported(f"{what} is not supported: {because}")

    refuse.__doc__ = f"Not supported: {because}."
    return refuse
