"""Keeping an access point on another machine from passing for anything else."""

import os

from kuntur.protocol.matching import Advertise

_NAMED_BY = {"Scheduler": "Name", "Submitter": "ScheddName", "Grid": "ScheddName"}
_OURS = ("mytype", "myaddress")


def vet(message: Advertise, peer: str) -> None:
    """Its ads get the name that its certificate bears out, and lose an address that is a socket's path.

    This machine's execution point would trust whoever listened at such a path.
    """
    vetted = []
    for ad in message.ads:
        kind, address = str(ad.get("MyType")), ad.get("MyAddress")
        if kind in _NAMED_BY and isinstance(address, str) and not os.path.isabs(address):
            name = _NAMED_BY[kind]
            rest = {key: value for key, value in ad.items() if key.lower() not in (*_OURS, name.lower())}
            vetted.append(rest | {"MyType": kind, "MyAddress": address, name: peer})
    message.ads = vetted
