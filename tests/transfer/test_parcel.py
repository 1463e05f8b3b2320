import errno
import json
import os

import pytest

from kuntur.model.errors import Refused
from kuntur.transfer.faults import Fault
from kuntur.transfer.folders import Folder, remove_tree
from kuntur.transfer.listing import Listing, list_folder
from kuntur.transfer.parcel import CHUNK_BYTES, DATA, ENTRY, FRAME, Entry, Packer, Source
from kuntur.transfer.plan import Listed
from kuntur.transfer.staging import Staging, deliver
from kuntur.transfer.unpacking import Limit, Unpacker


@pytest.fixture
def here(tmp_path):
    (tmp_path / "here/sub/void").mkdir(parents=True)
    (tmp_path / "here/a").write_text("first")
    (tmp_path / "here/empty").touch(0o600)
    (tmp_path / "here/sub/odd \udcff\n").write_text("second")
    return tmp_path / "here"


@pytest.fixture
def there(tmp_path):
    (tmp_path / "there").mkdir()
    return tmp_path / "there"


def content(folder):
    return {
        str(path.relative_to(folder)): (path.stat().st_mode, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


def parcel_of(folder):
    return b"".join(Packer(list_folder(str(folder)).sources).chunks())


def staging_in(folder):
    return Staging(lambda name: f"{folder}/{name}", str(folder), "tag")


@pytest.mark.parametrize("step", [1, 3, 7, 1 << 20])
def test_a_parcel_may_be_cut_anywhere(here, there, step):
    parcel, unpacker = parcel_of(here), Unpacker(Folder(str(there)), durable=True)
    unpacker.feed(parcel[at : at + step] for at in range(0, len(parcel), step))
    assert unpacker.ending == (None, [])
    assert content(there) == content(here)


def test_a_torn_parcel_leaves_no_half_file_and_nothing_open(here, there):
    parcel, descriptors = parcel_of(here), len(os.listdir("/proc/self/fd"))
    for length in range(len(parcel)):
        unpacker = Unpacker(Folder(str(there)), durable=True)
        unpacker.feed([parcel[:length]])
        unpacker.close()
        assert not unpacker.ending
        assert content(there).items() <= content(here).items()
    assert len(os.listdir("/proc/self/fd")) == descriptors


def test_a_file_that_shrinks_is_a_fault_and_does_not_arrive(here, there):
    (here / "big").write_bytes(bytes(3 * CHUNK_BYTES))
    packer, unpacker = Packer(list_folder(str(here)).sources), Unpacker(Folder(str(there)))
    first = packer.read()
    assert len(first) < 2 * CHUNK_BYTES
    (here / "big").write_bytes(b"")
    unpacker.feed([first, *packer.chunks()])
    assert "shrank" in unpacker.ending.fault.detail
    assert sorted(os.listdir(there)) == ["a", "empty", "sub"]


@pytest.mark.parametrize(
    "name", ["../escaped", "sub/../../escaped", "{outside}/escaped", "link/escaped", "", "a\0"]
)
def test_no_name_writes_outside(here, there, tmp_path, name):
    (there / "link").symlink_to(tmp_path)
    unpacker = Unpacker(Folder(str(there)))
    unpacker.feed(Packer([Source(str(here / "a"), Entry(name.format(outside=tmp_path), 0o100644))]).chunks())
    assert unpacker.fault
    assert not (tmp_path / "escaped").exists()


def test_a_link_is_replaced_and_not_written_through(here, there, tmp_path):
    (tmp_path / "precious").write_text("kept")
    (there / "a").symlink_to(tmp_path / "precious")
    Unpacker(Folder(str(there))).feed([parcel_of(here)])
    assert ((tmp_path / "precious").read_text(), (there / "a").read_text()) == ("kept", "first")


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (DATA, b"stray"),
        (ENTRY, b"{"),
        (ENTRY, b"[" * 5000),
        (ENTRY, json.dumps(["a", 0, -1, ""]).encode()),
        (b"?", b""),
    ],
)
def test_a_malformed_parcel_is_refused(there, kind, body):
    with pytest.raises(Refused):
        Unpacker(Folder(str(there))).feed([FRAME.pack(kind, len(body)) + body])


def test_a_limit_stops_before_the_file_that_exceeds_it(here, there):
    unpacker = Unpacker(Folder(str(there)), limit=Limit(10, Fault("too much")))
    unpacker.feed([parcel_of(here)])
    assert unpacker.fault.detail == "too much"
    assert (there / "a").exists()
    assert not any(path.is_file() for path in (there / "sub").iterdir())


@pytest.mark.parametrize(
    "source", ["out", "door/secret", "door/", "../secret", "sub/../../secret", "..", "{here}/out"]
)
def test_no_name_or_link_reads_outside(here, tmp_path, source):
    (tmp_path / "secret").write_text("secret")
    (here / "out").symlink_to(tmp_path / "secret")
    (here / "door").symlink_to(tmp_path)
    listing = Listing(str(here), confined=True)
    listing.add([Listed(source.format(here=here), "taken")])
    assert (listing.sources, listing.fault.errno) == ([], errno.EPERM)


def test_what_cannot_travel_in_a_folder_is_named(here, tmp_path):
    for name, target in {"out": tmp_path, "loop": ".", "dangling": "absent", "inside": "../a"}.items():
        (here / "sub" / name).symlink_to(target)
    os.mkfifo(here / "sub/pipe")
    listing = Listing(str(here), confined=True)
    listing.add([Listed("sub", "sub")])
    assert listing.fault is None
    assert sorted(listing.skipped) == ["sub/dangling", "sub/loop", "sub/out", "sub/pipe"]
    assert "sub/inside" in [source.entry.name for source in listing.sources]


def test_outputs_appear_only_on_delivery_which_may_be_repeated(here, there):
    (there / "a").write_text("old")
    staging = staging_in(there)
    Unpacker(staging, durable=True).feed([parcel_of(here)])
    assert (there / "a").read_text() == "old"
    os.rename(*staging.moves[0])  # as far as a crashed delivery got
    assert deliver(staging.moves) is deliver(staging.moves) is None
    assert content(there) == content(here)


def test_a_staged_file_that_vanished_is_a_fault(here, there):
    staging = staging_in(there)
    Unpacker(staging).feed([parcel_of(here)])
    os.unlink(staging.moves[0].staged)
    assert deliver(staging.moves).errno == errno.ENOENT


def test_the_users_own_links_and_pipes_stay(here, there, tmp_path):
    (there / "a").symlink_to(tmp_path / "target")
    os.mkfifo(there / "empty")
    with open(os.open(there / "empty", os.O_RDONLY | os.O_NONBLOCK)):
        unpacker = Unpacker(staging := staging_in(there), durable=True)
        unpacker.feed([parcel_of(here)])
    assert unpacker.fault is deliver(staging.moves) is None
    assert (tmp_path / "target").read_text() == "first"
    assert (there / "empty").is_fifo()


def test_a_deleted_iwd_is_not_made_again(here, tmp_path):
    unpacker = Unpacker(staging_in(tmp_path / "gone"))
    unpacker.feed([parcel_of(here)])
    assert unpacker.fault.errno == errno.ENOENT
    assert not (tmp_path / "gone").exists()


def test_any_tree_can_be_removed(here, there, monkeypatch):
    (there / "link").symlink_to(here)
    (there / "locked").mkdir(0)
    monkeypatch.chdir(there)
    for _ in range(1200):
        os.mkdir("deeper")
        os.chdir("deeper")
    remove_tree(str(there))
    assert not there.exists()
    assert (here / "a").exists()
