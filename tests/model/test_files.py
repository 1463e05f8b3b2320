import os
import stat

import pytest

from kuntur.model.files import replace_file


def test_a_file_is_replaced_with_its_mode_and_a_link_is_not_followed(tmp_path):
    (tmp_path / "other").write_text("kept")
    (tmp_path / "key").symlink_to("other")
    replace_file(str(tmp_path / "key"), b"new", 0o640)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"key": "new", "other": "kept"}
    assert stat.S_IMODE(os.lstat(tmp_path / "key").st_mode) == 0o640


def test_a_failure_names_the_file_and_leaves_nothing_behind(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(IsADirectoryError) as raised:
        replace_file(str(tmp_path / "taken"), b"new")
    assert raised.value.filename == str(tmp_path / "taken")
    assert os.listdir(tmp_path) == ["taken"]
