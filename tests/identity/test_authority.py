import errno
import time

from kuntur.config import load
from kuntur.identity import certificates, membership
from kuntur.identity.authority import Authority


def test_a_renewal_that_cannot_be_stored_is_put_off(tmp_path, monkeypatch, caplog):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setenv("_CONDOR_IDENTITY_DIR", str(tmp_path))
    monkeypatch.setenv("_CONDOR_COLLECTOR_HOST", "127.0.0.1:9618")
    monkeypatch.setenv("_CONDOR_DAEMON_LIST", "MASTER COLLECTOR NEGOTIATOR")
    first = Authority(load()).home.certificate
    monkeypatch.setattr(certificates, "renewal_time", lambda _: time.time() - 1)
    with monkeypatch.context() as meanwhile:
        meanwhile.setattr(membership, "replace_file", full_disk)
        authority = Authority(load())
    assert authority.home.certificate == first
    assert "No space left on device" in caplog.text
    authority.certify_own_machine()
    assert authority.home.certificate != first
