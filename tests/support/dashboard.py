"""A real `kuntur dashboard`, and a plain HTTP client for it."""

import html
import http.client
import re
import subprocess
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import psutil

COMMAND = ("kuntur", "dashboard", "--no-browser")


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: str

    @property
    def text(self):
        """The words on the page."""
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", self.body)).split())


class Dashboard:
    def __init__(self, pool, command=COMMAND, dial=None):
        """`dial` gives a socket to a port, where that is in another network namespace."""
        self._dial = dial
        self._process = subprocess.Popen(
            command,
            cwd=pool.folder,
            env=pool.environ,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.link = next((line.strip() for line in self._process.stdout if "http://" in line), None)
        assert self.link, self._process.stderr.read()
        self.address, self.root, self.cookie = urlsplit(self.link).netloc, "", ""

    def log_in(self):
        answer = self.ask(self.link.partition(self.address)[2])
        self.root, self.cookie = (
            answer.headers["Location"][:-1],
            answer.headers["Set-Cookie"].partition(";")[0],
        )
        return self

    def ask(self, path, form=None, **headers):
        connection = http.client.HTTPConnection(self.address, timeout=60)
        connection.sock = self._dial and self._dial(connection.port)
        headers = {"Cookie": self.cookie, "Origin": f"http://{self.address}"} | headers
        try:
            body = form and urlencode(form, doseq=True)
            connection.request("POST" if form else "GET", path, body, {k: v for k, v in headers.items() if v})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def get(self, path, **fields):
        return self.ask(f"{self.root}{path}?{urlencode(fields)}")

    def post(self, path, **form):
        """The page that the form leads to."""
        answer = self.ask(self.root + path, form)
        return self.ask(answer.headers["Location"]) if answer.status == 303 else answer

    def __enter__(self):
        return self

    def __exit__(self, *_):
        started = psutil.Process(self._process.pid)
        (started.children()[0] if self._dial else started).terminate()  # nsenter passes no signal on
        _, complaints = self._process.communicate(timeout=60)
        assert (self._process.returncode, complaints) == (0, "")
