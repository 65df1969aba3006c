"""Columns that others add up to must change no prediction, and get no runaway weights."""

import dask.array as da
import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.metrics import log_loss

from ogive import LogisticRegression
from tests.awkward import awkward_problem
from tests.oracle import Oracle


def labelled(n_rows, n_columns, n_classes):
    rng = np.random.default_rng(0)
    latent = rng.standard_normal((n_rows, n_columns)) + rng.standard_normal((n_rows, 1)) / 2
    scores = latent[:, :3] @ rng.standard_normal((3, n_classes)) / 2
    return latent, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def with_redundancy(kind, latent):
    """The columns that matter, and the same with some more that add nothing."""
    X = latent.copy()
    if kind == "dummies":
        dummies = np.eye(4)[np.digitize(latent[:, 0], [-1, 0, 1])]
        X, extra = np.column_stack([X, dummies[:, 1:]]), dummies[:, 0]
    elif kind == "days":
        X[:, 0] = (1.7e9 + 3000 * latent[:, 0]).round()
        extra = X[:, 0] / 86400
    elif kind == "end time":
        X[:, 0], X[:, 1] = 1.7e9 + 1e5 * latent[:, 0], 60 * np.exp(latent[:, 1])
        extra = X[:, 0] + X[:, 1]
    else:
        X[:, :3] = np.exp(5 + latent[:, :3]).round(2)
        extra = X[:, :3].sum(axis=1)
    return X, np.column_stack([X, extra])


def check(kind, shape, C, store=np.asarray):
    latent, y = labelled(*shape)
    needed, X = with_redundancy(kind, latent)
    expected, model = (LogisticRegression(C=C).fit(each, y) for each in (needed, store(X)))
    assert model.converged_
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(needed), atol=5e-3)
    assert abs(model.coef_ * X.std(axis=0)).max() < 10


@pytest.mark.parametrize("shape", [(300, 5, 2), (40_000, 20, 4), (6000, 150, 12)])
@pytest.mark.parametrize("kind", ["dummies", "days", "end time", "total"])
def test_without_a_penalty(kind, shape):
    check(kind, shape, np.inf)


@pytest.mark.parametrize("kind", ["dummies", "days", "total"])
def test_with_a_penalty_too_faint_to_see(kind):
    check(kind, (40_000, 20, 4), 1e10)


@pytest.mark.parametrize("store", [sparse.csr_array, torch.tensor, lambda X: da.from_array(X, 900)])
def test_on_every_storage(store):
    check("days", (3000, 40, 3), np.inf, store)


def test_a_penalty_shares_the_weight_out_in_the_columns_own_units():
    latent, y = labelled(2000, 4, 2)
    X = with_redundancy("end time", latent)[1]
    model = LogisticRegression(C=1e6).fit(X, y)
    start, duration, *_, end = model.coef_[0]
    assert end == pytest.approx(start + duration)
    assert Oracle(X, y, C=1e6).gap(model) < 1e-6


def test_columns_that_differ_in_a_few_rows_are_not_redundant():
    latent, y = labelled(50_000, 6, 2)
    X = np.column_stack([latent, latent[:, 0], latent[:, 1]])
    X[1:9, -1] += 1
    y[1:9] = [0, 1, 1, 1, 1, 1, 1, 1]
    expected = LogisticRegression(C=np.inf, tol=0).fit(np.delete(X, -2, axis=1), y)
    model = LogisticRegression(C=np.inf).fit(X, y)
    assert model.coef_[0, -1] == pytest.approx(expected.coef_[0, -1], abs=0.05)
    assert model.coef_[0, 0] == pytest.approx(model.coef_[0, -2])


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array, lambda X: da.from_array(X, 900)])
@pytest.mark.parametrize("shape", [(2000, 5, 2), (4000, 70, 5)])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_total_that_differs_in_its_ninth_digit_reaches_the_optimum(shape, store, fit_intercept):
    latent, y = labelled(*shape)
    X = np.column_stack([latent[:, 1:], latent[:, 1] + latent[:, 2] + 1e-8 * latent[:, 0]])
    settings = {"C": np.inf, "fit_intercept": fit_intercept}
    model = LogisticRegression(**settings).fit(store(X), y)
    # The same scores can be had from the columns behind X, which are easy to fit.
    behind = Oracle(latent, y, **settings)
    assert model.converged_
    least = behind.value(behind.inward(*behind.optimum()))
    assert log_loss(y, model.predict_proba(X), normalize=False) == pytest.approx(least, rel=1e-6)


def test_rare_columns_that_cancel_keep_their_weights_in_float64():
    X, y, _, settings = awkward_problem(19001205)
    assert X.dtype == np.float32
    assert Oracle(X, y, **settings).gap(LogisticRegression(**settings).fit(X, y)) < 1e-6


def test_rows_without_weight_do_not_hide_a_redundancy():
    latent, y = labelled(3000, 6, 3)
    X, weights = with_redundancy("total", latent)[1], np.arange(3000) >= 500
    X[:500, -1] = 0
    model = LogisticRegression(C=np.inf).fit(X, y, weights)
    expected = LogisticRegression(C=np.inf).fit(X[500:], y[500:])
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-3)
