"""Speaking to a role's TLS port directly, as curl or another role would."""

import base64
import contextlib
import http.client
import json
import os
import ssl
import struct

import msgspec

from support.hosts import PORT

PORTS = {"cm": PORT, "ap": PORT + 1}
UPGRADE = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": base64.b64encode(os.urandom(16)).decode(),
}


def secure(head, role, certificate=None):
    """A TLS connection from the pool's first machine to itself, checked against the pool's authority."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(head.path("/var/lib/kuntur/identity/home/ca.pem"))
    if certificate:
        context.load_cert_chain(*certificate)
    return context.wrap_socket(head.dial(head, PORTS[role]), server_hostname=head.address)


def send(head, role, route, token=None, body=None, certificate=None, headers=()):
    """The connection, and the response to "METHOD PATH"."""
    connection = http.client.HTTPConnection(head.address)
    connection.sock = secure(head, role, certificate)
    headers = dict(headers) | ({"Authorization": f"Bearer {token}"} if token else {})
    connection.request(*route.split(), body if isinstance(body, bytes | None) else json.dumps(body), headers)
    return connection, connection.getresponse()


def ask(*arguments, **options):
    """The status, and the text of the answer."""
    connection, response = send(*arguments, **options)
    try:
        return response.status, response.read().decode(errors="replace")
    finally:
        connection.close()


@contextlib.contextmanager
def linked(head, role, path, token, *frames):
    """Open a link and send each frame, as bytes or as a batch of messages."""
    route = f"GET {path}?name=peer&protocol=1"
    connection, response = send(head, role, route, token, headers=UPGRADE)
    assert response.status == 101
    with connection.sock as link:
        for frame in frames:
            data = frame if isinstance(frame, bytes) else msgspec.msgpack.encode(frame)
            link.sendall(struct.pack("!BBQI", 0x82, 0xFF, len(data), 0) + data)
        yield link
    response.close()


def say_on_link(*arguments):
    """The same, and wait until the role closes it."""
    with linked(*arguments) as link, contextlib.suppress(ConnectionError):
        while link.recv(65536):
            pass
