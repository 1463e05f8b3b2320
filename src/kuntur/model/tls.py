"""What both ends of a TLS connection agree on."""

ROLE_DOMAIN = "kuntur.invalid"


def role_name(role: str, pool: str = "") -> str:
    """A server is checked for being that role of the pool, whatever address, NAT or tunnel leads to it.

    An access point that flocks in from another pool is certified only for the name with the pool's id, which
    execution points ask for. So users' commands never hand it their tokens.
    """
    return f"{role}.{pool}.{ROLE_DOMAIN}" if pool else f"{role}.{ROLE_DOMAIN}"
