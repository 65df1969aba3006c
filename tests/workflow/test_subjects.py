"""Each subject's class is a coin toss, so any skill on held-out rows is a leak."""

import numpy as np
import polars as pl
import pytest
from distributed import LocalCluster

import ogive
from ogive.workflow import streaming, tables


def visits(name="patient_id", write="P{:04}".format, n_subjects=200):
    rng = np.random.default_rng(0)
    subject = rng.permutation(np.repeat(np.arange(n_subjects), 6))
    measured = rng.standard_normal((n_subjects, 150))[subject]
    frame = pl.DataFrame(measured + 0.05 * rng.standard_normal(measured.shape))
    ids = pl.Series(name, [write(each) for each in subject.tolist()])
    return frame.with_columns(ids, sick=rng.integers(2, size=n_subjects)[subject])


def train(data, **options):
    return ogive.train(data, target="sick", features="linear", **options).results


@pytest.mark.parametrize(
    ("name", "write"),
    [("patient_id", "P{:04}".format), ("Subject", int), ("lesionID", "{:05}".format), ("id", int)],
)
def test_an_id_with_one_class_is_found(name, write):
    results = train(visits(name, write))
    assert results["test"]["accuracy"] < 0.7
    assert any("held out together" in notice for notice in results["notices"])
    assert {"name": name, "read_as": "dropped", "note": "an id"} in results["columns"]


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize("drop", [[], ["patient_id"]])
def test_in_a_file_even_if_it_is_dropped(tmp_path, monkeypatch, is_streamed, drop):
    if is_streamed:
        monkeypatch.setattr(tables, "LARGE_BYTES", 0)
        monkeypatch.setattr(streaming, "SAMPLE_ROWS", 700)
    frame = visits().with_columns(sick=pl.when(pl.int_range(pl.len()) % 50 > 0).then("sick"))
    frame.write_csv(tmp_path / "visits.csv")
    assert train(tmp_path / "visits.csv", drop=drop, C=1)["test"]["accuracy"] < 0.7


def test_any_column_can_be_named_and_is_not_needed_to_predict():
    frame = visits("tag")
    assert train(frame, C=1)["test"]["accuracy"] > 0.9
    model = ogive.train(frame, target="sick", group="TAG", C=1, features="linear")
    assert model.results["test"]["accuracy"] < 0.7
    assert len(model.predict(frame.drop("tag"))) == len(frame)


def test_an_id_can_be_kept_as_a_category():
    assert train(visits(), categorical="patient_id", C=1)["test"]["accuracy"] > 0.9


@pytest.mark.parametrize("case", ["the class varies", "a measurement", "a kind", "email"])
def test_other_columns_are_left_alone(case):
    frame = {
        "the class varies": visits().with_columns(pl.col("sick").shuffle(0)),
        "a measurement": visits("risk index", int),
        "a kind": pl.concat([visits("type_id", int, 30)] * 5).with_row_index("x"),
        "email": visits("subject", "About your order {}".format),
    }[case]
    assert not any("the same" in notice for notice in train(frame, C=1)["notices"])


@pytest.mark.parametrize(
    ("group", "message"), [("sick", "is the target"), ("ward", "has 2"), ("nope", "no column")]
)
def test_a_group_that_cannot_be_one_is_refused(group, message):
    with pytest.raises(ogive.InputError, match=message):
        train(visits().with_columns(ward=pl.col("column_0") > 0), group=group)


def test_on_a_cluster(tmp_path):
    visits().write_parquet(tmp_path / "visits.parquet")
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as workers:
        results = train(tmp_path / "visits.parquet", scheduler=workers.scheduler_address, C=1)
    assert results["test"]["accuracy"] < 0.7


def test_copies_under_other_ids_stay_with_their_subject():
    frame = visits()
    again = frame.with_columns(pl.col("patient_id") + "b")
    assert train(pl.concat([frame, again]), C=1)["test"]["accuracy"] < 0.7


@pytest.mark.parametrize("write", ["P{:04}".format, int])
def test_subjects_in_both_training_and_the_test_set_are_counted(write):
    frame = visits(write=write).sort("patient_id")
    notices = train(frame[:902], test=frame[902:], C=1)["notices"]
    assert any("in training too: 4." in notice for notice in notices)
    for apart in frame[900:], frame[902:].drop("patient_id"):
        notices = train(frame[:900], test=apart, C=1)["notices"]
        assert not any("in training too" in notice or "new ones" in notice for notice in notices)


def test_rows_that_chain_most_subjects_together_do_not_unbalance_the_split():
    frame = visits()
    again = frame.sample(400, seed=0).with_columns(pl.col("patient_id").shuffle(0))
    results = train(pl.concat([frame, again]), group="patient_id", C=1)
    assert results["test"]["n"] == pytest.approx(1600 / 5, rel=0.15)
