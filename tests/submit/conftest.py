import itertools

import pytest

from kuntur.config import Config, Origin, logical_lines
from kuntur.config.reader import Reader
from kuntur.submit import Checks, Description, Files, Site, Submission


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, which holds run.sh."""
    (tmp_path / "run.sh").write_text("#!/bin/sh\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def prepare(folder):
    """Makes a submission, from a submit file's text if one is given, and sends nothing."""

    def prepare(text=None, settings="", environ=None, **site_changes):
        config = Config("SUBMIT", None, environ or {})
        config.define("FILESYSTEM_DOMAIN", "here.example", Origin("test"))
        assert not list(Reader(config).read(logical_lines(settings, "config")))
        site = Site.here(config)._replace(now=1_800_000_000, **site_changes)
        submission = Submission(Description(site), config, Checks(Files()), itertools.count(1).__next__)
        if text is not None:
            submission.read(text, "job.sub")
        return submission

    return prepare
