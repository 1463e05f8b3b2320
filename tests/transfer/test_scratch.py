import os

import pytest

from kuntur.classad import Ad
from kuntur.ep.files.ads import AdPrinter
from kuntur.transfer.chores.changes import changes_since, take_snapshot
from kuntur.transfer.chores.scratch import make_scratch


def link_out(spare, outside, link):
    (spare / "ad").unlink()
    link(outside, spare / "ad")


@pytest.mark.parametrize(
    ("touch", "reused"),
    [
        (lambda spare, outside: None, True),
        (lambda spare, outside: (spare / "ad").write_text("scribbled on, at length"), True),
        (lambda spare, outside: (spare / "left").touch(), False),
        (lambda spare, outside: (spare / "ad").rename(spare / "other"), False),
        (lambda spare, outside: spare.chmod(0o777), False),
        (lambda spare, outside: link_out(spare, outside, os.symlink), False),
        (lambda spare, outside: link_out(spare, outside, os.link), False),
    ],
)
def test_a_scratch_folder_is_used_again_only_if_as_good_as_new(tmp_path, touch, reused):
    outside, spare, scratch = tmp_path / "outside", tmp_path / "spare", tmp_path / "scratch"
    outside.write_text("precious")
    outside.chmod(0o600)
    make_scratch(str(spare), {"ad": b"the first job's"}, None)
    touch(spare, outside)
    assert make_scratch(str(scratch), {"ad": b"next"}, str(spare)) is reused
    assert {path.name: path.read_text() for path in scratch.iterdir()} == {"ad": "next"}
    assert outside.read_text() == "precious"


def test_a_change_within_one_tick_of_the_clock_is_seen(tmp_path):
    for name in ("changed", "same"):
        (tmp_path / name).write_text("old")
    snapshot = take_snapshot(str(tmp_path))
    (tmp_path / "changed").write_text("new")
    assert changes_since(snapshot, str(tmp_path)) == (["changed"], [])


def test_a_jobs_ad_names_each_attribute_once():
    printer, cluster = AdPrinter(), Ad({"A": 1, "B": 2})
    assert printer.job(Ad({"b": 3}, cluster)) == b"A = 1\nb = 3\n"
    assert printer.job(Ad({"C": 4}, cluster)) == b"A = 1\nB = 2\nC = 4\n"
