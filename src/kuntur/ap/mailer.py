"""Handing mail to the machine's own mailer."""

import asyncio
import contextlib
import logging
import re

from kuntur.ap.core.batch import Mail
from kuntur.config import Config
from kuntur.net.tasks import background

WAITING_MAX = 10_000
PATIENCE_S = 60
_ADDRESS = re.compile(r"\w[\w.+=%'-]*@[\w.-]+")
"""Mailers take some other words for a file or a command, which they would use as the access point."""


class Mailer:
    """One mail at a time, each at most once: what is waiting when the access point dies is not sent."""

    def __init__(self, config: Config) -> None:
        self.reconfigure(config)
        self._waiting: asyncio.Queue[Mail] = asyncio.Queue(WAITING_MAX)
        background(self._run())

    def reconfigure(self, config: Config) -> None:
        self._mail, self._sendmail, self._sender = map(config.text, ("MAIL", "SENDMAIL", "MAIL_FROM"))

    def send(self, mail: Mail) -> None:
        if not _ADDRESS.fullmatch(mail.to):
            logging.warning("Not mailing %r, which is no address", mail.to)
        elif self._waiting.full():
            logging.warning("Not mailing %s: %d mails are waiting already", mail.to, WAITING_MAX)
        else:
            self._waiting.put_nowait(mail)

    async def _run(self) -> None:
        while True:
            mail = await self._waiting.get()
            try:
                await self._hand_over(mail)
            except OSError as error:
                logging.warning("Cannot mail %s: %s", mail.to, str(error) or "the mailer hangs")

    async def _hand_over(self, mail: Mail) -> None:
        if self._sendmail:
            command = [self._sendmail, "-i", mail.to]
            sender = f"From: {self._sender}\n" if self._sender else ""
            text = f"{sender}To: {mail.to}\nSubject: {mail.subject}\n\n{mail.body}"
        else:
            command = [
                self._mail,
                "-s",
                mail.subject,
                *(["-r", self._sender] if self._sender else []),
                mail.to,
            ]
            text = mail.body.replace("\n~", "\n ~")  # some mailers take such a line for a command
        process = await asyncio.create_subprocess_exec(*command, stdin=asyncio.subprocess.PIPE)
        try:
            await asyncio.wait_for(process.communicate(text.encode(errors="replace")), PATIENCE_S)
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        if process.returncode:
            logging.warning("Cannot mail %s: %s exited with %d", mail.to, command[0], process.returncode)
