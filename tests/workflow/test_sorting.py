import errno
import shutil

import pytest

from ogive.workflow.sorting import sort_into


@pytest.fixture
def sources(tmp_path):
    paths = [tmp_path / "in" / name / "1.jpg" for name in "abc"]
    for path in paths:
        path.parent.mkdir(parents=True)
        path.write_text(path.parent.name)
    return [str(path) for path in paths]


def contents(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


def test_nothing_is_overwritten_or_moved_and_a_second_run_adds_nothing(tmp_path, sources):
    out = tmp_path / "out"
    (out / "cat").mkdir(parents=True)
    (out / "cat" / "1.jpg").write_text("mine")
    for _ in range(2):
        sort_into(out, [*sources, str(out / "cat" / "1.jpg")], ["cat", "cat", None, "cat"])
        assert contents(out) == {
            "cat/1.jpg": "mine",
            "cat/1 (2).jpg": "a",
            "cat/1 (3).jpg": "b",
            "unsure/1.jpg": "c",
        }
    assert len(contents(tmp_path / "in")) == 3


def test_a_class_name_neither_leaves_the_folder_nor_joins_the_unsure(tmp_path, sources):
    sort_into(tmp_path / "out", sources, ["../up", "..", "Unsure"])
    assert contents(tmp_path / "out") == {"_._up/1.jpg": "a", "__/1.jpg": "b", "Unsure_/1.jpg": "c"}


def test_a_link_in_the_way_is_not_written_through(tmp_path, sources):
    (tmp_path / "out" / "cat").mkdir(parents=True)
    (tmp_path / "out" / "cat" / "1.jpg").symlink_to(tmp_path / "elsewhere")
    sort_into(tmp_path / "out", sources[:1], ["cat"])
    assert contents(tmp_path / "out") == {"cat/1 (2).jpg": "a"}
    assert not (tmp_path / "elsewhere").exists()


def test_a_full_disk_leaves_no_half_picture(tmp_path, sources, monkeypatch):
    def fill_the_disk(source, destination):
        raise OSError(errno.ENOSPC, "No space left on device", source, None, destination)

    monkeypatch.setattr(shutil, "copyfile", fill_the_disk)
    with pytest.raises(OSError, match="No space") as caught:
        sort_into(tmp_path / "out", sources, ["cat"] * 3)
    assert caught.value.filename == tmp_path / "out/cat/1.jpg"
    assert contents(tmp_path / "out") == {}
