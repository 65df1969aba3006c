"""What the default learns from its first fits to a table."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ogive
from ogive.workflow import table_hedging, table_tuning
from ogive.workflow.splits import deal


def interacting(n_rows, seed):
    """The dose helps in one group and harms in the other, so neither column matters alone."""
    rng = np.random.default_rng(seed)
    dose, group = rng.uniform(-1, 1, n_rows), rng.choice(["young", "old"], n_rows)
    log_odds = 3 * dose * np.where(group == "old", 1, -1)
    columns = {"dose": dose, "group": group, "noise": rng.normal(size=n_rows)}
    return pl.DataFrame(columns | {"y": rng.logistic(size=n_rows) < log_odds}), expit(log_odds)


@pytest.mark.parametrize("many_scores", [100, 20_000])
def test_an_interaction_is_found_saved_and_explained(many_scores, monkeypatch, tmp_path):
    monkeypatch.setattr(table_tuning, "_MANY_SCORES", many_scores)
    ogive.train(interacting(2000, seed=0)[0], target="y").save(tmp_path / "m.ogive")
    model, (new, truth) = ogive.load(tmp_path / "m.ogive"), interacting(500, seed=1)
    assert "products" in model.results["model"]
    assert np.abs(model.predict_proba(new)[:, 1] - truth).mean() < 0.04
    assert model.results["effects"][-1]["column"] == "noise"
    row = pl.DataFrame({"dose": 0.9, "group": "young", "noise": 0.0})
    reasons = model.predictions(row, explain=True).row(0)[-3:-1]
    assert set(reasons) == {"dose = 0.9 (lowers p_True)", "group = young (lowers p_True)"}


@pytest.mark.parametrize("options", [{"features": "curved"}, {"features": "linear"}, {"C": 1}])
def test_stated_features_or_a_stated_c_keep_the_model_additive(options):
    model = ogive.train(interacting(500, seed=0)[0], target="y", **options)
    assert model.features.encoding.products is None


@pytest.mark.parametrize("options", [{}, {"C": 1}])
def test_a_large_table_curves_the_numbers_that_bend_and_few_others(options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 40))
    log_odds = X.sum(axis=1) / 5 + np.sin(4 * X[:, 7]) + abs(X[:, 21]) - 1
    frame = pl.DataFrame(X).with_columns(y=rng.logistic(size=len(X)) < log_odds)
    model = ogive.train(frame, target="y", **options)
    bent = model.features.encoding.bent
    assert {"column_7", "column_21"} <= set(bent) and len(bent) < 12
    assert np.abs(model.predict_proba(frame)[:, 1] - expit(log_odds)).mean() < 0.05


def test_among_more_numbers_than_rows_a_strong_one_is_still_curved():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 1200))
    frame = pl.DataFrame(X).with_columns(y=(X[:, 1100] > 0) & (X[:, 1100] < 1.4))
    features = ogive.train(frame, target="y").features
    assert "column_1100" in features.encoding.bent


def test_contributions_add_up_to_the_scores():
    frame, _ = interacting(500, seed=0)
    model = ogive.train(frame, target="y")
    encoding, weights = model.features.encoding, model.layers[0].weights
    scores = encoding.transform(frame) @ weights
    added = encoding.contributions(frame, weights, np.zeros((len(frame), 1), int))
    np.testing.assert_allclose(sum(added.values()), scores - scores.mean(), atol=1e-4)


def test_columns_without_signal_are_held_more_tightly():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 20))
    frame = pl.DataFrame(X).with_columns(y=rng.logistic(size=300) < 3 * X[:, 0])
    emphasis = ogive.train(frame, target="y", features="linear").features.encoding.emphasis
    assert emphasis[0] > 2 and np.median(emphasis[1:]) < 1


def test_a_small_table_that_looks_separable_gets_a_cautious_c():
    frame = load_wine(as_frame=True).frame.query("target != 1")
    results = ogive.train(frame, target="target", features="linear").results
    curve = results["cross_validation"]
    assert results["C"] <= 3 < curve["Cs"][np.argmin(curve["log_losses"])]


def test_a_full_hedge_is_the_hand_built_model(monkeypatch):
    monkeypatch.setattr(table_hedging, "plain_share", lambda lead: 1.0)
    frame = interacting(500, seed=0)[0]
    model = ogive.train(frame, target="y")
    assert model.features.encoding.products is not None
    numbers = StandardScaler().fit_transform(frame["dose", "noise"].to_numpy())
    X = np.hstack([numbers, frame["group"].to_dummies().to_numpy()])
    expected = LogisticRegression(tol=1e-10).fit(X, frame["y"]).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(frame), expected, atol=1e-3)


def test_a_small_linear_table_does_as_well_as_the_hand_built_model():
    frame = load_breast_cancer(as_frame=True).frame.sample(frac=1, random_state=0)
    X, y, ours, theirs = frame.drop(columns="target"), frame["target"], 0, 0
    for known, new in StratifiedKFold(3).split(X, y):
        model = ogive.train(frame.iloc[known], target="target", test=frame.iloc[new])
        peer = make_pipeline(StandardScaler(), LogisticRegression()).fit(
            X.iloc[known], y.iloc[known]
        )
        ours += model.results["test"]["log_loss"]
        theirs += log_loss(y.iloc[new], peer.predict_proba(X.iloc[new]))
    assert ours < 1.03 * theirs


@pytest.mark.parametrize(("version", "name"), [(2, "products"), (3, "births")])
def test_a_stored_model_still_opens_and_predicts_the_same(version, name):
    """Never write these files again: users' files are like them."""
    folder = Path(__file__).with_name(f"format_{version}")
    expected = json.loads((folder / "expected.json").read_text())[name]
    found = ogive.load(folder / f"{name}.ogive").predict_proba(folder / expected["input"])
    assert found == pytest.approx(np.array(expected["probabilities"]), abs=1e-6)


@pytest.mark.parametrize("options", [{}, {"C": 1}])
def test_a_placeholder_that_cross_validation_never_saw_does_no_harm(options, tmp_path):
    rng = np.random.default_rng(0)
    dose = rng.normal(size=2000)
    y = (rng.logistic(size=2000) < dose).astype(int)
    dose[np.flatnonzero((deal(y, None, 0) == 0) & (y == 0))[0]] = 999_999_999
    ogive.train(pl.DataFrame({"dose": dose, "y": y}), target="y", **options).save(tmp_path / "m")
    chances = ogive.load(tmp_path / "m").predict_proba(pl.DataFrame({"dose": [-1.0, 1.0]}))
    assert chances[:, 1] == pytest.approx(expit([-1, 1]), abs=0.05)
