"""Users who come with a certificate, a grid proxy or another issuer's token."""

import json
import subprocess
import sys
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from support.hosts import Site
from support.wire import ask

ISSUER, AUDIENCE = "https://127.0.0.1:8443", "pool.example"
KEY = ec.generate_private_key(ec.SECP256R1())

MAKE_CERTIFICATES = """
mkdir /srv/grid; cd /srv/grid
new() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
    -keyout $1.key -out $1.pem -subj "$2" "${@:3}"
}
signed() { new "$1" "$2" -CA $3.pem -CAkey $3.key -addext basicConstraints=CA:FALSE "${@:4}"; }
new ca /CN=Grid
new rogue /CN=Grid
signed issuer /CN=issuer ca -addext subjectAltName=IP:127.0.0.1
signed alice "/O=Lab/CN=Alice A" ca
signed stranger /O=Lab/CN=Stranger ca
signed forged "/O=Lab/CN=Alice A" rogue
signed proxy "/O=Lab/CN=Alice A/CN=1234" alice -addext proxyCertInfo=critical,language:id-ppl-inheritAll
signed limited "/O=Lab/CN=Alice A/CN=5" alice -addext proxyCertInfo=critical,language:id-ppl-independent
cat alice.pem >> limited.pem
cat proxy.pem proxy.key alice.pem > x509up
chmod -R a+rX .
"""
SERVE_KEYS = """
import http.server, os, ssl
os.chdir("/srv/grid")
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("issuer.pem", "issuer.key")
server = http.server.HTTPServer(("127.0.0.1", 8443), http.server.SimpleHTTPRequestHandler)
server.socket = context.wrap_socket(server.socket, server_side=True)
print(flush=True)
server.serve_forever()
"""
MAP = rf"""
SSL "/O=Lab/CN=Alice A" alice
SCITOKENS "{ISSUER},b-17" bob
SCITOKENS /^https:\/\/127\.0\.0\.1:8443,/ PLUGIN:*
"""
CONFIG = f"""
CERTIFICATE_MAPFILE = /srv/grid/map
AUTH_SSL_SERVER_CAFILE = /srv/grid/ca.pem
SCITOKENS_SERVER_AUDIENCE = {AUDIENCE}
SEC_SCITOKENS_PLUGIN_NAMES = Never Groups
SEC_SCITOKENS_PLUGIN_Never_COMMAND = /bin/false
SEC_SCITOKENS_PLUGIN_Groups_COMMAND = /bin/sh -c 'test "$BEARER_TOKEN_0_GROUP_0" = /lab && echo alice'
"""


@pytest.fixture(scope="module")
def head():
    with Site() as site:
        host = site.host("head", CONFIG)
        host.root.run("bash", "-ec", MAKE_CERTIFICATES)
        folder = host.path("/srv/grid")
        (folder / "map").write_text(MAP)
        (folder / ".well-known").mkdir()
        (folder / ".well-known/openid-configuration").write_text(json.dumps({"jwks_uri": f"{ISSUER}/keys"}))
        key = jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True) | {"kid": "k1"}
        (folder / "keys").write_text(json.dumps({"keys": [key]}))
        command = host.root.command(sys.executable, "-c", SERVE_KEYS)
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as issuer:
            issuer.stdout.readline()
            try:
                yield host.init("--no-ep")
            finally:
                host.stop()


def token(key=KEY, **claims):
    usual = {
        "iss": ISSUER,
        "sub": "b-17",
        "aud": AUDIENCE,
        "exp": time.time() + 600,
        "scope": "compute.create",
    }
    return jwt.encode(usual | claims, key, "ES256", {"kid": "k1"})


def certificate(head, name):
    return head.path(f"/srv/grid/{name}.pem"), head.path(f"/srv/grid/{name}.key")


def test_a_certificate_and_its_proxy_are_the_mapped_user(head):
    assert (
        '"identity":"alice@head"'
        in ask(head, "ap", "GET /v1/ping", certificate=certificate(head, "alice"))[1]
    )
    as_proxy = {
        "X509_USER_PROXY": "/srv/grid/x509up",
        "_CONDOR_DAEMON_SOCKET_DIR": "/nowhere",
        "_CONDOR_DAEMON_LIST": "MASTER",
    }
    assert "SSL) succeeded as alice@head" in head.bob.output(
        "condor_ping", "-address", f"{head.address}:9619", "WRITE", env=as_proxy
    )


def test_wrong_certificates(head):
    status, text = ask(head, "ap", "GET /v1/ping", certificate=certificate(head, "stranger"))
    assert status == 401 and "/O=Lab/CN=Stranger" in text
    status, text = ask(head, "ap", "GET /v1/ping", certificate=certificate(head, "limited"))
    assert status == 401 and "rights" in text
    with pytest.raises(OSError):
        ask(head, "ap", "GET /v1/ping", certificate=certificate(head, "forged"))


@pytest.mark.parametrize(
    ("claims", "user"), [({}, "bob"), ({"sub": "other", "wlcg.groups": ["/lab"]}, "alice")]
)
def test_a_token_is_the_user_that_the_map_or_a_plugin_says(head, claims, user):
    found = json.loads(ask(head, "ap", "GET /v1/ping", token(**claims))[1])
    assert found["identity"] == f"{user}@head" and "WRITE" not in found["objections"]


def test_a_tokens_scopes_limit_it(head):
    for scope in ("compute.read", "condor:/READ"):
        assert [
            ask(head, "ap", route, token(scope=scope))[0] for route in ("GET /v1/ping", "POST /v1/clusters")
        ] == [200, 403]
    assert ask(head, "ap", "GET /v1/ping", token(scope="storage.read:/"))[0] == 403


@pytest.mark.parametrize(
    ("claims", "why"),
    [
        ({"aud": "another"}, "Audience"),
        ({"exp": 1}, "expired"),
        ({"key": ec.generate_private_key(ec.SECP256R1())}, "Signature"),
        ({"sub": "other"}, "not mapped"),
        ({"iss": "https://127.0.0.1:1"}, "not mapped"),
    ],
)
def test_wrong_tokens(head, claims, why):
    status, text = ask(head, "ap", "GET /v1/ping", token(**claims))
    assert status == 401 and why in text
