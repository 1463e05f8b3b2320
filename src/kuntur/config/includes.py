"""The `include` statement: text from a file, or from a command."""

import os
import re
from collections.abc import Callable, Mapping

from kuntur.config.errors import ConfigError, excerpt
from kuntur.config.lines import MAX_FILE_CHARACTERS, read_text
from kuntur.model.files import replace_file

COMMAND_SECONDS = 60


def fetch(options: str, target: str, environ: Mapping[str, str], warn: Callable[[str], None]) -> str:
    """The text that `include OPTIONS : TARGET` stands for. Both are already expanded."""
    form = re.fullmatch(r"(?i)(ifexists?\b\s*)?(?:(command|output)(?:\s+into\s+(.+))?)?", options)
    if not form:
        raise ConfigError(f"'include' takes [ifexist] [command [into FILE]], not {excerpt(options)}")
    optional, is_command, cache = form.groups()
    if not target.rstrip("|").strip():
        if optional:
            return ""
        raise ConfigError("'include' needs a file or a command after its colon")
    try:
        if cache and os.path.exists(cache):
            return read_text(cache)
        if not is_command and not target.endswith("|"):
            return read_text(target)
        output, status = _run(target.removesuffix("|"), environ)
        if status and not optional:
            failure = f"the command {excerpt(target)} ended with status {status}"
            if cache:
                raise ConfigError(failure)
            warn(failure)
        if cache and status:
            return ""
        if cache:
            replace_file(cache, output, is_durable=False)  # another command may be reading it
        return output.decode("utf-8", "surrogateescape")
    except OSError as error:
        if optional:
            return ""
        raise ConfigError(f"cannot include {error.filename or target}: {error.strerror}") from None


def _run(command: str, environ: Mapping[str, str]) -> tuple[bytes, int]:
    import selectors
    import subprocess
    import time

    deadline = time.monotonic() + COMMAND_SECONDS
    output = bytearray()
    with (
        subprocess.Popen(
            command.split(), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=dict(environ)
        ) as process,
        selectors.DefaultSelector() as selector,
    ):
        assert process.stdout
        selector.register(process.stdout, selectors.EVENT_READ)
        try:
            while len(output) <= MAX_FILE_CHARACTERS:
                if time.monotonic() > deadline or not selector.select(deadline - time.monotonic()):
                    raise subprocess.TimeoutExpired(command, COMMAND_SECONDS)
                piece = os.read(process.stdout.fileno(), 2**16)
                if not piece:
                    return bytes(output), process.wait(deadline - time.monotonic())
                output += piece
            raise ConfigError(f"{excerpt(command)} printed more than {MAX_FILE_CHARACTERS >> 20} MiB")
        except subprocess.TimeoutExpired:
            raise ConfigError(f"{excerpt(command)} ran for more than {COMMAND_SECONDS} seconds") from None
        finally:
            process.kill()
