"""Seeded random problems with every kind of awkwardness that real data has."""

import warnings
from unittest import mock

import numpy as np
from scipy import sparse

from ogive import LogisticRegression
from tests.oracle import Oracle


def awkward_columns(rng, n_rows, n_columns):
    """X in the user's units, and the well-behaved columns behind it."""
    latent = rng.standard_normal((n_rows, n_columns))
    if rng.random() < 0.6:
        n_factors = rng.integers(1, max(n_columns // 3, 2))
        shared = rng.standard_normal((n_rows, n_factors)) @ rng.normal(size=(n_factors, n_columns))
        latent = shared / n_factors**0.5 + latent * 10 ** rng.uniform(-2, 0)
    if rng.random() < 0.3:
        latent *= rng.random(latent.shape) < 10 ** rng.uniform(-2, -0.5)
    X = latent.copy()

    def some(chance, share=0.2):
        return np.flatnonzero((rng.random(n_columns) < share) & (rng.random() < chance))

    for j in some(0.3):
        X[:, j] = np.exp(latent[:, j].clip(max=5) * 1.5)
    for j in some(0.3):
        X[:, j] = rng.random(n_rows) < max(10 ** rng.uniform(-4, -1), 2 / n_rows)
        latent[:, j] = 3 * X[:, j]
    for j in some(0.15, 0.1):
        X[:, j] = X[:, j - 1] + rng.choice([0, 1e-4, 1e-2]) * latent[:, j]
    X[:, some(0.15, 0.1)] = rng.choice([0, 1, 7.3])
    for j in some(0.3, 0.4):
        X[:, j] += 10 ** rng.uniform(0, rng.choice([1, 3, 7]))
    if rng.random() < 0.5:
        X *= 10 ** rng.uniform(-3, rng.choice([0, 2, 5]), n_columns)
    if rng.random() < 0.1:
        X[rng.integers(n_rows, size=1 + n_rows // 1000), rng.integers(n_columns)] = 999_999_999
    return X, latent


def awkward_problem(seed, most_values=1e5, placeholders=False, near_square=False):
    """X, y, the rows' weights and the estimator's settings."""
    rng = np.random.default_rng(seed)
    n_classes = rng.choice([2, 2, 2, 2, 3, 4, 7, 30], p=[0.15] * 4 + [0.15, 0.1, 0.1, 0.05])
    n_columns = int(10 ** rng.uniform(0, np.log10(1400 / (n_classes if n_classes > 2 else 1))))
    n_rows = int(10 ** rng.uniform(1.3, np.log10(max(most_values / (n_columns + 10), 50))))
    n_rows = max(n_rows, 3 * n_classes)
    if near_square:
        n_classes, n_rows = 2, int(rng.integers(150, most_values**0.5))
        n_columns = int(n_rows * rng.uniform(0.8, 2.6))
    X, latent = awkward_columns(rng, n_rows, n_columns)
    if placeholders:
        placeholder = rng.choice([999_999, 999_999_999, -99_999_999])
        X[rng.integers(n_rows, size=rng.integers(1, 6)), rng.integers(n_columns)] = placeholder
    scores = latent @ rng.standard_normal((n_columns, n_classes))
    scores *= rng.choice([0, 1, 2, 4, 15]) / (scores.std() + 1e-9)
    scores += rng.choice([0, 1, 3]) * rng.standard_normal(n_classes)
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[: 2 * n_classes] = np.arange(2 * n_classes) % n_classes

    weights = None
    if rng.random() < 0.3:
        weights = rng.lognormal(0, rng.uniform(0, 2), n_rows) * (rng.random(n_rows) < 0.9)
        weights[: 2 * n_classes] += 0.1
    if rng.random() < 0.2:
        order = np.argsort(y, kind="stable")
        X, y, weights = X[order], y[order], None if weights is None else weights[order]
    settings = {
        "C": rng.choice([1e-3, 0.1, 1, 1, 100, 1e4, np.inf]),
        "l1_ratio": rng.choice([0, 0, 0, 0.5, 1]),
        "fit_intercept": bool(rng.random() < 0.85),
    }
    if near_square:
        settings.update(C=min(settings["C"], 1e4), l1_ratio=0)
    store = [np.array, np.array, np.asfortranarray, np.float32, sparse.csr_array, sparse.csc_array]
    return store[rng.integers(len(store))](X), y, weights, settings


def fault(seed, most_values=1e5, **kind):
    """What is wrong with the default fit of one random problem, or None."""
    X, y, weights, settings = awkward_problem(seed, most_values, **kind)
    # Crowded sparse data stays sparse, as it does when it is large, to try the sparse solvers.
    stays_sparse = mock.patch("ogive.solvers.preparation._MOST_MADE_DENSE", 0)
    with stays_sparse, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = LogisticRegression(**settings).fit(X, y, weights)
    messages = [str(warning.message) for warning in caught]
    if not np.isfinite(model.coef_).all():
        return "weights that are not finite"
    if settings["C"] == np.inf and len(messages) == 1 and "separable" in messages[0]:
        if model.score(X, y, weights) == 1:
            return None
    elif messages or not model.converged_:
        return f"warnings: {messages}"
    gap = Oracle(X, y, weights=weights, **settings).gap(model)
    return None if gap <= 1e-6 else f"a gap of {gap:.1e}, reported as {model.gap_:.1e}"
