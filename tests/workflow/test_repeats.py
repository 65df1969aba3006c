"""Copied rows give no held-out answer away, and rows that are equal by chance are left alone."""

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import dump_svmlight_file

import ogive
from ogive.workflow import streaming, tables


def coin_tosses():
    rng = np.random.default_rng(0)
    return pl.DataFrame(rng.normal(size=(300, 13)).round(1)).with_columns(y=rng.integers(0, 2, 300))


def messages():
    rng = np.random.default_rng(0)
    words = ["".join(letters) for letters in rng.choice(list("abcdefg"), (3000, 5))]
    texts = [" ".join(rng.choice(words, 12)) for _ in range(600)]
    return pl.DataFrame({"text": texts, "y": rng.integers(0, 2, 600)})


COPIED = {
    "thrice": lambda: pl.concat([coin_tosses()] * 3),
    "with ids": lambda: pl.concat([coin_tosses()] * 3).with_row_index("id"),
    "oversampled": lambda: pl.concat(
        [coin_tosses().filter(y=0), *[coin_tosses().filter(y=1).head(60)] * 7]
    ),
    "messages": lambda: pl.concat([messages(), messages().head(400)]),
}


@pytest.mark.parametrize("name", COPIED)
def test_copies_of_coin_tosses_teach_nothing(name):
    results = ogive.train(COPIED[name](), target="y").results
    assert results["test"]["auc"] < 0.7
    assert any("Copies of earlier rows" in notice for notice in results["notices"])


@pytest.mark.parametrize("name", COPIED)
def test_copies_in_a_streamed_file_are_all_found(name, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "LARGE_BYTES", 0)
    monkeypatch.setattr(streaming, "SAMPLE_ROWS", 400)
    monkeypatch.setattr("ogive.readers.tables.delimited.BLOCK_CHARACTERS", 1000)
    frame = COPIED[name]().with_columns(kind=pl.format("kind {}", pl.nth(-2).hash() % 40))
    frame.write_csv(tmp_path / "rows.csv")
    results = ogive.train(tmp_path / "rows.csv", target="y", C=100).results
    n_copies = len(frame) - frame.drop("id", strict=False).n_unique()
    assert results["test"]["auc"] < 0.7
    assert f"Copies of earlier rows: {n_copies}." in " ".join(results["notices"])


def test_copies_in_a_libsvm_file_teach_nothing(tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.random((300, 1000)) < 0.02, rng.integers(0, 2, 300)
    dump_svmlight_file(np.tile(X, (3, 1)) * 1.0, np.tile(y, 3), str(tmp_path / "rows.svm"))
    results = ogive.train(tmp_path / "rows.svm").results
    assert results["test"]["auc"] < 0.7
    assert "Copies of earlier rows: 600" in " ".join(results["notices"])


@pytest.mark.parametrize(("n_kinds", "n_columns"), [(4, 1), (300, 1), (60, 3)])
def test_rows_that_must_repeat_are_learned(n_kinds, n_columns):
    rng = np.random.default_rng(0)
    kinds = rng.integers(n_kinds, size=1500)
    columns = {f"name {j}": [f"kind{kind}" for kind in kinds] for j in range(n_columns)}
    results = ogive.train(pl.DataFrame(columns).with_columns(y=kinds % 2), target="y").results
    assert results["test"]["auc"] > 0.9
    assert not any("Copies" in notice for notice in results["notices"])
