"""L1 fits that are hard for coordinate descent, and the methods for many sparse rows."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from ogive import LogisticRegression, LogisticRegressionCV
from ogive.solvers import choose_penalty
from tests.oracle import Oracle


def documents(n_rows, n_columns, n_words, n_classes=2):
    """Rows of unit length, with words that follow Zipf's law."""
    rng = np.random.default_rng(0)
    columns = (n_columns ** rng.random(n_rows * n_words)).astype(np.int32)
    starts = n_words * np.arange(n_rows + 1, dtype=np.int32)
    X = sparse.csr_array(
        (np.full(len(columns), n_words**-0.5), columns, starts), (n_rows, n_columns)
    )
    X.sum_duplicates()
    scores = 2 * X @ rng.standard_normal((n_columns, n_classes))
    return X, (scores - scores.mean(axis=0) + rng.gumbel(size=scores.shape)).argmax(axis=1)


def value_and_worst_slope(model, X, y, weights):
    """The objective, and by how much the conditions for its optimum fail, both in its own units."""
    coef, l1, l2 = model.coef_, model.l1_ratio, 1 - model.l1_ratio
    scores = X @ coef.T + model.intercept_
    chances = softmax(np.hstack([0 * scores, scores]) if len(coef) == 1 else scores, axis=1)
    value = -model.C * weights @ np.log(chances[np.arange(len(y)), y] + 1e-300)
    residual = model.C * weights * (chances - np.eye(chances.shape[1])[y])[:, -len(coef) :].T
    slopes = residual @ X + l2 * coef
    excess = np.where(coef == 0, (abs(slopes) - l1).clip(0), slopes + l1 * np.sign(coef))
    imbalance = abs(residual.sum(axis=1)).max() * model.fit_intercept
    return value + (l1 * abs(coef) + l2 / 2 * coef**2).sum(), max(abs(excess).max(), imbalance)


def fit_to_the_optimum(X, y, **penalty):
    weights = np.random.default_rng(1).integers(0, 3, len(y)).astype(float)
    model = LogisticRegression(**penalty).fit(X, y, weights)
    exact = LogisticRegression(tol=1e-13, **penalty).fit(X, y, weights)
    best, worst_slope = value_and_worst_slope(exact, X, y, weights)
    assert worst_slope < 1e-3
    assert value_and_worst_slope(model, X, y, weights)[0] < best * (1 + 1e-6)
    return model, exact


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("l1_ratio", [0.5, 1])
def test_many_sparse_rows_leave_exact_zeros(l1_ratio, fit_intercept):
    X, y = documents(20_000, 20_000, 40)
    model, exact = fit_to_the_optimum(X, y, l1_ratio=l1_ratio, fit_intercept=fit_intercept)
    assert np.count_nonzero(model.coef_) == pytest.approx(np.count_nonzero(exact.coef_), rel=0.01)


@pytest.mark.parametrize(("n_rows", "n_classes"), [(700, 2), (700, 4), (20_000, 2)])
@pytest.mark.parametrize("C", [0.1, 3])
def test_weights_pass_to_slightly_larger_copies_of_their_columns(n_rows, n_classes, C):
    X, y = documents(n_rows, 5000, 40, n_classes)
    X = sparse.hstack([X, X[:, :30] * 1.001], format="csr")
    fit_to_the_optimum(X, y, C=C, l1_ratio=1)


def test_columns_far_from_zero_among_words():
    X, y = documents(1500, 6000, 30, 3)
    levels = 1000 + np.random.default_rng(0).standard_normal((1500, 2))
    fit_to_the_optimum(sparse.hstack([X, levels]), y, C=3, l1_ratio=0.5, fit_intercept=False)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_columns_that_are_all_nearly_one_column(fit_intercept):
    rng = np.random.default_rng(1)
    X = 60 * rng.standard_normal((170, 1)) + 1e-3 * rng.standard_normal((170, 1200))
    y, penalty = rng.random(170) < 0.4, {"C": 1e4, "l1_ratio": 0.5, "fit_intercept": fit_intercept}
    assert Oracle(X, y, **penalty).gap(LogisticRegression(**penalty).fit(X, y)) < 1e-6


def test_thirty_classes_with_a_faint_penalty():
    X, y = documents(200, 12, 20, 30)
    X = X.toarray() * np.geomspace(1, 1e4, 12)
    fit_to_the_optimum(X, np.unique(y, return_inverse=True)[1], C=1e3, l1_ratio=1)


@pytest.mark.parametrize(("n_classes", "fit_intercept"), [(2, True), (2, False), (3, True)])
def test_two_threads_share_the_dual_and_give_what_one_does(n_classes, fit_intercept):
    X, y = documents(45_000 if n_classes == 2 else 15_000, 20_000, 80, n_classes)
    model, _ = fit_to_the_optimum(X, y, fit_intercept=fit_intercept)
    shared = model.fit(X, y).coef_
    with threadpool_limits(1):
        np.testing.assert_array_equal(model.fit(X, y).coef_, shared)


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_many_unsorted_values_are_read_and_left_as_they_are(l1_ratio, repeats):
    X, y = documents(25_000, 30_000, 60)
    shuffled = np.random.default_rng(0).permutation(X.shape[1]).astype(np.int32)[X.indices]
    shuffled[1] = shuffled[0 if repeats else 1]
    unsorted = sparse.csr_array((X.data, shuffled.copy(), X.indptr), X.shape)
    found = LogisticRegression(l1_ratio=l1_ratio).fit(unsorted, y).coef_
    np.testing.assert_array_equal(unsorted.indices, shuffled)
    unsorted.sum_duplicates()
    expected = LogisticRegression(l1_ratio=l1_ratio).fit(unsorted, y).coef_
    np.testing.assert_allclose(found, expected, atol=0.05)


def test_one_fold_scouts_for_the_c_that_all_would_choose():
    X, y = documents(4000, 20_000, 40, 8)
    folds = list(StratifiedKFold(4).split(X, y))
    choice = choose_penalty(X, y, 8, folds)
    near = slice(choice.losses.argmin() - 1, choice.losses.argmin() + 2)
    every_fold = LogisticRegressionCV(Cs=choice.Cs[near], cv=folds, refit=False).fit(X, y)
    losses = -every_fold.scores_.mean(axis=0)[0]
    assert choice.Cs[near][losses.argmin()] == choice.C
    assert choice.losses.min() == pytest.approx(losses.min(), rel=1e-3)
    np.testing.assert_allclose(choice.losses[near], losses, rtol=0.02)
