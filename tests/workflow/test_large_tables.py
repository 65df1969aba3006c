"""Streaming and clusters, on small files with the limits lowered to match."""

import errno
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from distributed import LocalCluster

import ogive
from ogive.readers.examples import Examples, Labels
from ogive.readers.tables import delimited, sources
from ogive.workflow import cluster, streaming, tables
from tests.cases import normal_columns

UNPENALISED = {"target": "y", "features": "linear", "C": np.inf}


@pytest.fixture
def frame():
    """Sorted by class, with one label blank."""
    X, y = normal_columns(6000)
    frame = pl.DataFrame(X).with_columns(kind=pl.Series([*"abc"] * 2000), y=y).sort("y")
    frame[4321, "y"] = None
    return frame


@pytest.fixture
def parts(frame, tmp_path):
    (tmp_path / "parts").mkdir()
    for number, part in enumerate(frame.iter_slices(2500)):
        part.write_parquet(tmp_path / f"parts/{number}.parquet")
    return tmp_path / "parts"


@pytest.fixture
def scratch(monkeypatch, tmp_path):
    """Makes every file large, and gives the folder of temporary files."""
    monkeypatch.setattr(tables, "LARGE_BYTES", 0)
    monkeypatch.setattr(tables, "LARGE_CELLS", 0)
    monkeypatch.setattr(sources, "BLOCK_CELLS", 1)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 100_000)
    monkeypatch.setattr(streaming, "SAMPLE_ROWS", 1000)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


def assert_same_model(model, frame, data):
    """Without a penalty, the sample's scaling of the columns cannot change the optimum."""
    in_memory = ogive.train(frame, **UNPENALISED)
    assert model.predict_proba(data) == pytest.approx(in_memory.predict_proba(frame), abs=1e-5)
    assert model.results["test"]["confusion"] == in_memory.results["test"]["confusion"]
    assert model.evaluate(data)["log_loss"] == pytest.approx(in_memory.evaluate(frame)["log_loss"])
    assert len(model.results["skipped"]) == 1


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_streamed_table_gives_the_in_memory_model(frame, parts, scratch, form):
    data = parts if form == "parquet" else parts.with_name("all.csv")
    frame.write_csv(parts.with_name("all.csv"))
    most_files = []
    model = ogive.train(
        data, progress=lambda *_: most_files.append(len([*scratch.glob("*/*")])), **UNPENALISED
    )
    assert max(most_files) > 3
    assert not any(scratch.iterdir())
    assert_same_model(model, frame, data)


@pytest.mark.parametrize("options", [{}, {"hidden": [4]}])
def test_the_defaults_and_networks_train_from_blocks(parts, scratch, options):
    assert ogive.train(parts, target="y", **options).results["test"]["auc"] > 0.78


@pytest.mark.parametrize("failure", [KeyboardInterrupt, MemoryError])
def test_temporary_files_are_removed_on_failure(parts, scratch, failure):
    def fail_once_files_exist(*_):
        if any(scratch.glob("*/*")):
            raise failure

    with pytest.raises(failure):
        ogive.train(parts, target="y", progress=fail_once_files_exist)
    assert not any(scratch.iterdir())


def test_a_full_temporary_folder_is_named(parts, scratch, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fail)
    with pytest.raises(ogive.InputError, match=r"scratch: No space left on device\. Set TMPDIR"):
        ogive.train(parts, **UNPENALISED)
    assert not any(scratch.iterdir())


def test_the_sample_is_bounded_even_and_has_every_class(monkeypatch):
    monkeypatch.setattr(streaming, "SAMPLE_ROWS", 4000)
    monkeypatch.setattr(streaming, "join_tables", np.concatenate)
    blocks = [
        Examples(rows[:, None], Labels.from_text(np.where(rows == 77_777, "rare", "usual")))
        for rows in np.arange(100_000).reshape(20, -1)
    ]
    labels, sample, rows = streaming.survey(blocks, np.random.default_rng(0))
    assert 2000 <= len(rows) <= 4040
    assert (sample.values[:, 0] == rows).all()
    assert np.mean(rows < 50_000) == pytest.approx(0.5, abs=0.04)
    assert (labels.codes[rows] == labels.names.index("rare")).sum() == 1


def test_a_cluster_gives_the_in_memory_model(frame, parts, monkeypatch):
    monkeypatch.setattr(cluster, "PART_CELLS", 6 * 1700)
    with LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as workers:
        model = ogive.train(parts, scheduler=workers.scheduler_address, **UNPENALISED)
    assert_same_model(model, frame, parts)
    assert "row 922 of the part of" in model.results["skipped"][0]["source"]


def test_a_damaged_file_on_a_cluster_is_named(parts):
    damaged = bytearray((parts / "1.parquet").read_bytes())
    damaged[4:5000] = bytes(4996)
    (parts / "1.parquet").write_bytes(damaged)
    with (
        LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as workers,
        pytest.raises(ogive.InputError, match="parts cannot be read"),
    ):
        ogive.train(parts, scheduler=workers.scheduler_address, **UNPENALISED)


def test_a_cluster_needs_parquet(frame):
    with pytest.raises(ogive.InputError, match="needs Parquet"):
        ogive.train(frame, target="y", scheduler="tcp://127.0.0.1:8786")
