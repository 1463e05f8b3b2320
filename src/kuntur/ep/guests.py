"""Jobs that flock in from a pool which may not speak for this one's users."""

from kuntur.protocol import Message
from kuntur.protocol.claims import Cluster, Run

GUEST_DOMAIN = "flocked.invalid"


def estrange(message: Message, uid_domain: str) -> None:
    """See to it that no job in the message passes for one of our own users'."""
    if not isinstance(message, Cluster | Run):
        return
    ad = message.ad if isinstance(message, Cluster) else message.job
    named = [ad.pop(name) for name in list(ad) if name.lower() == "user"]
    if named or isinstance(message, Cluster):
        user, _, domain = (named[-1] if named and isinstance(named[-1], str) else "nobody").partition("@")
        could_pass = not domain or domain.lower().endswith(uid_domain.lower())
        ad["User"] = f"{user}@{GUEST_DOMAIN if could_pass else domain}"
