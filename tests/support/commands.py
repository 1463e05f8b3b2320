"""Running a condor_* command inside the test's own process, on ads in files."""

import contextlib
import io
from unittest.mock import patch


def call(main, *words, status=0):
    """What the command printed: on stdout if it is to succeed, and else on stderr."""
    out, errors = io.StringIO(), io.StringIO()
    with (
        patch("sys.argv", ["command", *map(str, words)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(errors),
    ):
        assert main() == status, errors.getvalue()
    return (errors if status else out).getvalue()


def rows(text):
    """The lines of a table, with single spaces between columns."""
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def write_ads(path, *ads):
    """Each ad is a dict of the texts of its expressions."""
    path.write_text("".join("".join(f"{name} = {text}\n" for name, text in ad.items()) + "\n" for ad in ads))
    return path
