import numpy as np
import polars as pl
import pytest

import ogive
from tests.cases import normal_columns


@pytest.fixture
def frame():
    X, y = normal_columns(2000)
    return pl.DataFrame(X, schema=["x1", "x2", "x3", "x4"]).with_columns(y=y)


def test_columns_rank_by_the_spread_of_their_contribution(frame):
    model = ogive.train(frame.with_columns(pl.col("x3") * 1000), target="y", features="linear")
    effects = model.results["effects"]
    assert [effect["column"] for effect in effects] == ["x1", "x2", "x3", "x4"]
    assert [effect["spread"] for effect in effects] == pytest.approx([1.2, 0.8, 0.5, 0], abs=0.15)
    assert not any(effect["opposite"] for effect in effects)


def test_an_effect_that_opposes_the_observed_rates_is_marked():
    """The ill get the drug, which helps them."""
    rng = np.random.default_rng(0)
    is_ill = rng.random(3000) < 0.5
    has_drug = rng.random(3000) < np.where(is_ill, 0.9, 0.1)
    died = rng.logistic(size=3000) < 3 * is_ill - has_drug - 1
    frame = pl.DataFrame({"ill": is_ill, "drug": has_drug, "died": died})
    ill, drug = ogive.train(frame, target="died").results["effects"]
    assert (ill["opposite"], drug["opposite"]) == (False, True)
    assert drug["values"] == ["no", "yes"]
    assert drug["observed_rates"] == [died[~has_drug].mean(), died[has_drug].mean()]


@pytest.mark.parametrize("options", [{}, {"hidden": (4,), "epochs": 2}])
def test_columns_that_cover_for_each_other_are_named_together(frame, options):
    leaky = frame.with_columns(
        refund=pl.col("y") * 20.0, status=pl.col("y").replace_strict({0: "open", 1: "closed"})
    )
    dominant = ogive.train(leaky, target="y", **options).results["dominant"]
    assert {dominant["column"], *dominant["others"]} == {"refund", "status"}
    assert dominant["score_with"] == 1
    assert dominant["score_without"] == pytest.approx(0.82, abs=0.03)


def test_reasons_name_the_strongest_columns(frame):
    model = ogive.train(frame, target="y", features="linear")
    row = pl.DataFrame({"x1": 1.0, "x2": 3.0, "x3": -1.0, "x4": 0.0})
    reasons = model.predictions(row, explain=True).row(0)[-3:]
    assert reasons == ("x2 = 3 (lowers p_1)", "x1 = 1 (raises p_1)", "x3 = -1 (lowers p_1)")


def test_reasons_among_several_classes_and_in_text():
    texts = {
        "billing": "my invoice is wrong",
        "fault": "my router is dead",
        "praise": "my day is made",
    }
    rows = [(f"{text} {i}", name) for i in range(60) for name, text in texts.items()]
    model = ogive.train(pl.DataFrame(rows, ["text", "topic"], orient="row"), target="topic")
    found = model.predictions(pl.DataFrame({"text": ["The router!", None]}), explain=True)
    assert found["reason_1"][0] == "text has 'router' (raises p_fault)"
    assert found["reason_2"].to_list() == [None, None]


def test_a_curve_that_opposes_the_observed_rates_over_a_stretch_is_marked(data):
    results = ogive.train(data / "tables/Telco-Customer-Churn.csv", target="Churn").results
    (effect,) = [effect for effect in results["effects"] if effect["opposite"]]
    first, last = effect["opposite_between"]
    assert effect["column"] == "MonthlyCharges"
    assert effect["log_odds"][first] < effect["log_odds"][last]
    assert effect["observed_rates"][first] > effect["observed_rates"][last]


def test_a_network_ranks_its_columns_too(frame):
    effects = ogive.train(frame, target="y", hidden=8).results["effects"]
    assert [effect["column"] for effect in effects] == ["x1", "x2", "x3", "x4"]
    assert [effect["spread"] for effect in effects] == pytest.approx([1.2, 0.8, 0.5, 0], abs=0.25)
