"""The typed messages between roles, and the bodies of HTTP requests."""

import msgspec

PROTOCOL_VERSION = 1


class Message(msgspec.Struct, tag=True, omit_defaults=True, gc=False):
    """A message on a link. Fields travel by name, so a peer ignores those that it does not know."""
