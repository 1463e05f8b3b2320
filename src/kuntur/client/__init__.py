"""The light, synchronous client behind the commands and the Python API."""

from kuntur.client.access_point import AccessPoint, Acted, Group, Submitted
from kuntur.client.central_manager import CentralManager
from kuntur.client.connection import Connection
from kuntur.client.selection import Selection

__all__ = ["AccessPoint", "Acted", "CentralManager", "Connection", "Group", "Selection", "Submitted"]
