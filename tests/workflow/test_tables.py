"""Tables that do not fit the model, or lack labels."""

import numpy as np
import polars as pl
import pytest

import ogive
from ogive.readers.tables import sources


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    columns = {
        "age": rng.normal(40, 12, 300).round(1),
        "height": rng.normal(170, 9, 300).round(1),
        "town": rng.choice(["Ayr", "Ely"], 300),
        "plan": rng.choice(["gold", "basic"], 300),
    }
    return pl.DataFrame(columns).with_columns(y=rng.choice(["in", "out"], 300))


@pytest.fixture
def headerless(tmp_path):
    def write(frame, name="new.csv"):
        frame.write_csv(tmp_path / name, include_header=False)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "order",
    [
        "height age town plan",
        "age height plan town",
        "town height age plan",
        "y age height town plan",
    ],
)
def test_reordered_columns_without_a_header_are_refused(frame, headerless, order):
    model = ogive.train(headerless(frame, "known.csv"), target=-1, C=1)
    with pytest.raises(ogive.InputError, match="must stand in the order of training"):
        model.predict(headerless(frame[order.split()].head(20)))


def test_labels_in_another_place_are_refused(frame, headerless):
    frame = frame.select("age", pl.col("y").eq("in").cast(int))
    model = ogive.train(headerless(frame, "known.csv"), target=-1, C=1)
    with pytest.raises(ogive.InputError, match="labels seem to be in column 1"):
        model.predict(headerless(frame[:, ::-1]))


def test_a_header_of_places_reorders_them(frame, headerless):
    known = headerless(frame, "known.csv")
    model = ogive.train(known, target=-1, C=1)
    named = frame.rename({name: f"column {i}" for i, name in enumerate(frame.columns, 1)})
    assert model.predict_proba(named[:, ::-1]) == pytest.approx(model.predict_proba(known))


def test_values_that_have_drifted_are_not_taken_for_a_reordering(frame, headerless):
    model = ogive.train(headerless(frame, "known.csv"), target=-1, C=1)
    drifted = frame.with_columns(age=pl.col("age") + 60, town=pl.lit("Rye"))
    assert len(model.predict(headerless(drifted))) == len(frame)


def test_many_rows_without_a_label_are_counted_rather_than_listed(frame, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_CELLS", 1)
    test = pl.concat([frame] * 20).with_columns(pl.when(pl.int_range(6000) % 20 > 0).then("y"))
    skipped = ogive.train(frame, target="y", test=test, C=1).results["skipped"]
    assert len(skipped) == 100 + 4
    assert "and 45 more" in skipped[-1]["source"]


def test_an_array_of_labels_is_no_target(frame):
    with pytest.raises(ogive.InputError, match="LogisticRegression"):
        ogive.train(frame, target=frame["y"].to_numpy())


@pytest.mark.parametrize("features", ["auto", "linear", "curved", "polynomial"])
def test_without_a_penalty_the_rounding_of_a_total_is_not_fitted(features):
    rng = np.random.default_rng(0)
    parts = rng.lognormal(3, 1, (3000, 3)).round(2)
    chosen = rng.logistic(size=3000) < np.log(parts[:, 0]) - 3 + (parts[:, 1] - 30) / 40
    frame = pl.DataFrame(parts).with_columns(total=parts.sum(axis=1), y=chosen)
    model = ogive.train(frame, target="y", features=features, C=np.inf)
    assert abs(model.layers[0].weights).max() < 100
    assert model.results["test"]["log_loss"] < np.log(2)


def test_labels_saved_with_a_decimal_comma_are_the_same_classes(tmp_path):
    frame = pl.DataFrame({"x": np.arange(60) / 7, "y": np.arange(60) % 2 * 1.0})
    frame.write_csv(tmp_path / "rows.csv", separator=";", decimal_comma=True)
    assert ogive.train(tmp_path / "rows.csv", target="y").classes == ["0", "1"]
