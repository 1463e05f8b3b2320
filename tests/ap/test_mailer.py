import asyncio

from kuntur.ap import mailer
from kuntur.ap.core.batch import Mail
from kuntur.config import load


def test_a_mailer_that_hangs_is_logged_as_such(tmp_path, monkeypatch, caplog):
    (tmp_path / "mail").write_text("#!/bin/sh\nexec sleep 60\n")
    (tmp_path / "mail").chmod(0o755)
    monkeypatch.setenv("_CONDOR_MAIL", str(tmp_path / "mail"))
    monkeypatch.setattr(mailer, "PATIENCE_S", 0.1)

    async def send():
        mailer.Mailer(load()).send(Mail("pat@lab", "subject", "body"))
        while not caplog.messages:
            await asyncio.sleep(0.01)

    asyncio.run(asyncio.wait_for(send(), 30))
    assert caplog.messages[0] == "Cannot mail pat@lab: the mailer hangs"
