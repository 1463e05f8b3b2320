"""What submission raises."""

from kuntur.config import ConfigError


class SubmitError(ConfigError):
    """A mistake in a submit description, or in a file that it names.

    The reader of lines and macros raises the base class, so callers catch that.
    """
