"""A test set that cannot be used is refused before any time goes on training."""

from pathlib import Path

import numpy as np
import pytest

import ogive
from tests.pictures import photo


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refusal(data, test, **options):
    def while_reading(stage, *_):
        assert stage.startswith("Reading")

    with pytest.raises(ogive.InputError) as error:
        ogive.train(data, test=test, progress=while_reading, **options)
    return str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,y\n1,2,maybe\n", "never saw: 'maybe'"),
        ("a,y\n1,yes\n", "needs the column 'b'"),
        ("a,b\n1,2\n", "'y'"),
        ("a,b,y\n1,2,\n", "no labelled examples"),
        ("a,b,y\nred,2,no\nblue,1,yes\n", "'a' holds numbers"),
        ("a,b,y\n" + "1,2,no\n" * 99 + "1,2,no,4\n", "Line 101"),
    ],
)
def test_a_table(text, message):
    Path("train.csv").write_text("a,b,y\n" + "1,2.5,no\n2,3.5,yes\n3,1.5,no\n" * 9)
    Path("test.csv").write_text(text)
    assert message in refusal("train.csv", "test.csv", target="y")


@pytest.mark.parametrize(
    ("text", "message"),
    [("3 1:1\n", "never saw: '3'"), ("0 1:1\n1 1:2\n1 1:x\n", "line 3"), ("", "no labelled")],
)
def test_a_libsvm_file(text, message):
    Path("train").write_text("0 1:1\n1 2:1\n" * 9)
    Path("test").write_text(text)
    assert message in refusal("train", "test")


def test_pictures():
    np.savez("train.npz", x=np.zeros((6, 8, 8), np.uint8), y=["cat", "dog"] * 3)
    for folder in "new/cow", "broken/cat":
        Path(folder).mkdir(parents=True)
    photo(0, (8, 8)).save("new/cow/1.png")
    Path("broken/cat/1.png").write_text("not a picture")
    Path("cut.npz").write_bytes(Path("train.npz").read_bytes()[:99])
    assert "never saw: 'cow'" in refusal("train.npz", "new", size=8)
    assert "No picture in broken" in refusal("train.npz", "broken", size=8)
    assert "cut.npz cannot be read" in refusal("train.npz", "cut.npz", size=8)
