import bz2

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file

from ogive import InputError
from ogive.readers.libsvm import is_libsvm, read_libsvm


def read(path):
    (block,) = read_libsvm(path, labelled=True)
    return block.values[:, :4].toarray().tolist(), [
        block.labels.names[c] for c in block.labels.codes
    ]


@pytest.mark.parametrize("name", ["heart_scale", "w8a", "news20.t"])
def test_real_files_read_as_in_scikit_learn(data, name):
    path = data / "sparse" / name
    expected, labels = load_svmlight_file(path, zero_based=True)
    (block,) = read_libsvm(path, labelled=True)
    assert is_libsvm(path)
    assert (block.values[:, : expected.shape[1]] != expected).nnz == 0
    assert (np.array(block.labels.names, float)[block.labels.codes] == labels).all()


@pytest.mark.parametrize(
    "text",
    [
        "+1 1:0.5 3:2\n-1\n",
        "\ufeff1.0\t3:2\t1:5e-1\r\n\r\n-1.0 \r\n",
        "# made by hand\n 1 qid:7 1:.5 3:2 # first\n-1",
    ],
)
def test_spellings_give_the_same_examples(tmp_path, text):
    (tmp_path / "plain").write_bytes(text.encode())
    (tmp_path / "packed.bz2").write_bytes(bz2.compress(text.encode()))
    for path in tmp_path.iterdir():
        assert is_libsvm(path)
        assert read(path) == ([[0, 0.5, 0, 2], [0, 0, 0, 0]], ["1", "-1"])


@pytest.mark.parametrize(
    "line",
    ["1 2:x", "1 2", "1 2:nan", "1 -2:1", "1 2:1 2:3", "2:1 3:1", "1,2 3:1", "1 9999999999:1"],
)
def test_a_bad_line_is_named(tmp_path, line):
    (tmp_path / "bad").write_text(f"1 1:1\n\n{line}\n")
    with pytest.raises(InputError, match="bad, line 3"):
        read(tmp_path / "bad")


def test_tables_are_not_taken_for_libsvm(data):
    assert not is_libsvm(data / "sparse" / "sms.tsv")
    assert not is_libsvm(data / "course" / "ex2data1.txt")


@pytest.mark.parametrize("title", ["heart", "My data\n\n3 2"])
def test_a_title_is_skipped_and_an_example_without_pairs_is_not(tmp_path, title):
    (tmp_path / "rows").write_text(f"{title}\nb\na 1:1\nb 2:1\n\x1a")
    (block,) = read_libsvm(tmp_path / "rows", labelled=True)
    assert (block.labels.names, block.labels.codes.tolist()) == (["a", "b"], [1, 0, 1])
    assert "title" in block.notices[0]


def test_utf_16_is_named(tmp_path):
    (tmp_path / "rows").write_text("0 1:1\n1 2:1\n0 1:3\n", "utf-16")
    assert is_libsvm(tmp_path / "rows")
    with pytest.raises(InputError, match="UTF-16"):
        next(read_libsvm(tmp_path / "rows", labelled=True))
