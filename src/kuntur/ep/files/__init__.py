"""A job's scratch folder on the execution point, and the files that come and go."""

from kuntur.ep.files.failures import SandboxError
from kuntur.ep.files.sandbox import Sandbox
from kuntur.ep.files.sandboxes import Sandboxes

__all__ = ["Sandbox", "SandboxError", "Sandboxes"]
