"""Writing the files that say who a machine is."""

import os


def replace_file(path: str, content: bytes, mode: int) -> None:
    """Whole and durably, since other processes read it and a crash must not leave half a key."""
    staged = f"{path}.{os.urandom(4).hex()}"
    with open(os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        os.fchmod(file.fileno(), mode)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    os.replace(staged, path)
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
