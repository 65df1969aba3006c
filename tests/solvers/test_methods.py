"""Shapes that each send the fit to a different method, checked by the conditions for an optimum."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn import linear_model
from sklearn.datasets import load_svmlight_file
from sklearn.exceptions import ConvergenceWarning

from ogive import LogisticRegression
from tests.oracle import Oracle


def correlated(n_rows, n_columns, n_classes, dtype=np.float64, shared=1.0):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns), np.float32)
    X += (
        shared
        * rng.standard_normal((n_rows, 5), np.float32)
        @ rng.random((5, n_columns), np.float32)
    )
    y = np.arange(n_rows) % n_classes
    X += 2 * rng.standard_normal((n_classes, n_columns), np.float32)[y] / n_columns**0.5
    return X.astype(dtype), y


def words(n_rows, n_columns, n_classes):
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % n_classes
    columns = (
        rng.zipf(1.2, (n_rows, 30)) + y[:, None] * (rng.random((n_rows, 30)) < 0.2)
    ) % n_columns
    X = sparse.csr_array(
        (np.ones(columns.size), columns.ravel(), 30 * np.arange(n_rows + 1)), (n_rows, n_columns)
    )
    # Copies under another label are what stalls a dual method.
    return sparse.vstack([X, 10 * X[:3], 10 * X[:3]], format="csr"), np.r_[y, y[:3], y[1:4]]


def thinned(problem, share):
    X, y = problem
    return sparse.csr_array(X * (np.random.default_rng(0).random(X.shape) < share)), y


def duality_gap(model, X, y, weights=1.0):
    """A bound on the relative gap from the optimality conditions, for any penalty with some L2."""
    coef = model.coef_.astype(float)
    l1, l2 = model.l1_ratio / model.C, (1 - model.l1_ratio) / model.C
    scores = X @ coef.T + model.intercept_
    chances = softmax(np.hstack([0 * scores, scores]) if len(coef) == 1 else scores, axis=1)
    value = -(weights * np.log(chances[np.arange(len(y)), y])).sum()
    residual = (chances - np.eye(chances.shape[1])[y])[:, -len(coef) :].T * weights
    slopes = residual @ X + l2 * coef
    excess = np.where(coef == 0, (abs(slopes) - l1).clip(0), slopes + l1 * np.sign(coef))
    imbalance = residual.sum(axis=1) * model.fit_intercept
    return ((excess**2).sum() + (imbalance**2).sum()) / (2 * l2) / value


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("l1_ratio", [0, 0.5])
@pytest.mark.parametrize(
    "problem",
    [
        pytest.param(lambda: correlated(60_000, 50, 2), id="tall"),
        pytest.param(lambda: correlated(3000, 400, 2, shared=0), id="independent"),
        pytest.param(lambda: correlated(150, 3000, 2), id="wide"),
        pytest.param(lambda: correlated(200, 1500, 4, np.float32), id="wide softmax"),
        pytest.param(lambda: correlated(700, 2500, 2, shared=0), id="wide independent"),
        pytest.param(lambda: correlated(350, 400, 2), id="near square"),
        pytest.param(lambda: correlated(3000, 120, 12), id="softmax"),
        pytest.param(lambda: correlated(1500, 600, 2), id="leading directions"),
        pytest.param(lambda: correlated(900, 700, 3), id="leading directions, softmax"),
        pytest.param(lambda: thinned(correlated(12_000, 150, 2), 0.3), id="crowded sparse"),
        pytest.param(lambda: thinned(correlated(2000, 400, 5), 0.3), id="crowded sparse softmax"),
        pytest.param(lambda: words(3000, 8000, 2), id="text"),
        pytest.param(lambda: words(1000, 4000, 5), id="text softmax"),
    ],
)
def test_the_default_is_within_a_millionth_of_a_certified_optimum(problem, l1_ratio, fit_intercept):
    X, y = problem()
    weights = np.random.default_rng(1).integers(0, 3, len(y)).astype(float)
    penalty = {"C": 0.1, "l1_ratio": l1_ratio, "fit_intercept": fit_intercept}
    default = LogisticRegression(**penalty).fit(X, y, weights)
    exact = LogisticRegression(tol=1e-14, **penalty).fit(X, y, weights)
    assert duality_gap(exact, X, y, weights) < 1e-8
    oracle = Oracle(X, y, weights=weights, **penalty)
    found, best = (oracle.value(oracle.inward(m.coef_, m.intercept_)) for m in (default, exact))
    assert found <= best * (1 + 1e-6)


@pytest.mark.parametrize("shape", [(300, 8, 2), (300, 8, 4), (4000, 25, 2), (60, 400, 3)])
@pytest.mark.parametrize("C", [0.01, 1e3])
def test_small_fits_leave_no_gradient(shape, C):
    X, y = correlated(*shape)
    X[:, 0] = 50 * X[:, 0] + 1000
    weights = np.random.default_rng(1).integers(0, 3, len(y)).astype(float)
    model = LogisticRegression(C=C).fit(X, y, weights)
    oracle = Oracle(X, y, C=C, weights=weights)
    value, gradient = oracle.smooth(oracle.inward(model.coef_, model.intercept_))
    assert abs(gradient).max() < 1e-8 * value


@pytest.mark.parametrize("l1_ratio", [0.5, 1])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_small_l1_fits_balance_every_slope(l1_ratio, fit_intercept):
    X, y = correlated(500, 20, 2)
    X[:, 0], X[:, 1] = 5 * X[:, 0] + 30, X[:, 2] - X[:, 3]
    model = LogisticRegression(C=0.05, l1_ratio=l1_ratio, fit_intercept=fit_intercept).fit(X, y)
    coef, residual = model.coef_[0], model.predict_proba(X)[:, 1] - y
    pulls, in_use = (0.05 * residual @ X + (1 - l1_ratio) * coef) / l1_ratio, coef != 0
    np.testing.assert_allclose(pulls[in_use], -np.sign(coef[in_use]), atol=1e-9)
    assert abs(pulls[~in_use]).max() < 1


def test_a_class_without_weight_among_words_is_as_good_as_absent():
    X, y = words(1000, 4000, 5)
    weighted = LogisticRegression().fit(X, y, (y < 4) * 1.0)
    chances = LogisticRegression().fit(X[y < 4], y[y < 4]).predict_proba(X)
    np.testing.assert_allclose(weighted.predict_proba(X)[:, :4], chances, atol=5e-3)


def test_words_without_a_penalty_are_found_separable():
    X, y = words(1000, 8000, 5)
    with pytest.warns(ConvergenceWarning, match="separable"):
        model = LogisticRegression(C=np.inf).fit(X, y)
    assert (model.predict(X) != y).sum() == 3  # the copies under another label


@pytest.mark.parametrize("shape", [(40_000, 60, 2), (100, 2000, 2)])
def test_a_generous_max_iter_changes_nothing(shape):
    X, y = correlated(*shape)
    limited, free = (LogisticRegression(max_iter=limit).fit(X, y) for limit in (1000, None))
    np.testing.assert_array_equal(limited.coef_, free.coef_)


def test_too_many_columns_for_any_whole_hessian():
    X, y = correlated(4200, 5100, 2, np.float32)
    default, exact = (LogisticRegression(C=0.01, tol=tol).fit(X, y) for tol in (1e-6, 1e-8))
    assert duality_gap(exact, X, y) < 1e-7
    oracle = Oracle(X, y, C=0.01)
    found, best = (oracle.value(oracle.inward(m.coef_, m.intercept_)) for m in (default, exact))
    assert found <= best * (1 + 9e-7)


def test_a_thousand_classes_on_768_columns():
    X, y = correlated(4000, 768, 1000, np.float32, shared=0.3)
    assert duality_gap(LogisticRegression(C=0.01).fit(X, y), X, y) < 1e-5


@pytest.mark.parametrize("name", ["heart_scale", "a9a"])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_scikit_learn_finds_nothing_better(data, name, l1_ratio):
    X, y = load_svmlight_file(data / "sparse" / name)
    X, y = sparse.csr_matrix(X[:4000].toarray()), y[:4000]
    penalty = {"C": 0.1, "l1_ratio": l1_ratio, "fit_intercept": False}
    peer = linear_model.LogisticRegression(
        solver="newton-cd", tol=1e-9, alpha=10, l1_ratio=l1_ratio, fit_intercept=False
    )
    oracle, model = Oracle(X, y, **penalty), LogisticRegression(**penalty)
    ours, theirs = (oracle.value(oracle.inward(m.fit(X, y).coef_, 0)) for m in (model, peer))
    assert ours <= theirs * (1 + 1e-9)
    assert (model.coef_ == 0).any() or not l1_ratio


def test_word_counts_with_a_faint_penalty_take_few_steps(data):
    X, topics = load_svmlight_file(data / "sparse" / "news20.t")
    X, y = X[:, np.flatnonzero(X.getnnz(axis=0))], topics % 2
    peer = linear_model.LogisticRegression(alpha=0.01, solver="newton-cg", tol=1e-9, max_iter=9999)
    ours, theirs = LogisticRegression(C=100).fit(X, y), peer.fit(X, y)

    def objective(model):
        margins = model.decision_function(X) * (2 * y - 1)
        return 100 * np.logaddexp(0, -margins).sum() + (model.coef_**2).sum() / 2

    assert objective(ours) <= objective(theirs) * (1 + 1e-6)
    assert ours.n_iter_[0] < 100


def extra_bytes(model, X, y):
    model.fit(X[:2000], y[:2000])  # Imports are not the fit's memory.
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize(("dtype", "order"), [("f8", "C"), ("f8", "F"), ("f4", "C"), ("u1", "C")])
def test_tall_data_is_never_copied(dtype, order):
    rng = np.random.default_rng(0)
    n_rows = 1_200_000 // np.dtype(dtype).itemsize
    X = rng.integers(0, 256, (n_rows, 200), np.uint8)
    y = X[:, 0] + 60 * rng.logistic(size=n_rows) > 128
    X = X.astype(dtype, order=order)
    assert extra_bytes(LogisticRegression(), X, y) < max(X.nbytes / 4, 64 * n_rows)


def test_wide_pixels_are_never_converted_whole():
    X = np.random.default_rng(0).integers(0, 256, (200, 150_000), np.uint8)
    assert extra_bytes(LogisticRegression(C=1e-4), X, np.arange(200) % 2) < 2 * X.nbytes


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_sparse_rows_are_never_made_dense(l1_ratio):
    X, y = words(50_000, 100_000, 2)
    X.sum_duplicates()
    one_copy, some_vectors = X.data.nbytes + X.indices.nbytes, 8 * 30 * sum(X.shape)
    assert extra_bytes(LogisticRegression(l1_ratio=l1_ratio), X, y) < one_copy + some_vectors
