import base64
import contextlib
import json

from hypothesis import given
from hypothesis import strategies as st
from support.fuzzing import as_bytes, damaged, soup

from kuntur.config.addresses import split_address
from kuntur.envoy.enrolment import Invitation
from kuntur.model.errors import KunturError


def invitation(claims='{"role": "ep"}'):
    token = ".".join(base64.urlsafe_b64encode(as_bytes(part)).decode() for part in ("{}", claims, "sign"))
    return f"kuntur://head:9618/{'0a' * 32}/{token.replace('=', '')}"


@given(st.lists(st.tuples(st.integers(0, len(invitation())), st.sampled_from([" ", "\r\n", "\n\t"]))))
def test_an_invitation_survives_being_broken_into_lines(breaks):
    text = invitation()
    for at, blank in breaks:
        text = text[:at] + blank + text[at:]
    assert Invitation.parse(text) == Invitation.parse(invitation())


@given(
    damaged(st.just(invitation().encode()), "/:.[]").map(lambda data: data.decode(errors="surrogateescape"))
    | soup(['{"role":', '"ep"', "}", "[", "[" * 5000, "null", json.dumps({"role": []})]).map(invitation)
)
def test_a_damaged_invitation_is_refused_or_has_an_address(text):
    with contextlib.suppress(KunturError):
        host, port = split_address(Invitation.parse(text).address)
        assert host and 0 <= port < 1 << 16
