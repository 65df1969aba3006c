"""Small problems with known answers."""

import numpy as np


def two_by_two():
    """10 positives in 40 rows at x=0, and 30 in 50 at x=1: the odds ratio is 4.5."""
    counts = [30, 10, 20, 30]
    return np.repeat([0.0, 0.0, 1.0, 1.0], counts)[:, None], np.repeat([0, 1, 0, 1], counts)


def three_classes():
    """Classes a, b and c count 20, 10, 5 at x=0 and 6, 12, 18 at x=1."""
    counts = [20, 10, 5, 6, 12, 18]
    return np.repeat([0.0] * 3 + [1.0] * 3, counts)[:, None], np.repeat([*"abcabc"], counts)


def normal_columns(n_rows=600, seed=0):
    """Four normal columns, with labels drawn at log-odds 0.4 + 1.2 x1 - 0.8 x2 + 0.5 x3."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, 4))
    return X, (rng.logistic(size=n_rows) < 0.4 + X @ [1.2, -0.8, 0.5, 0.0]).astype(int)
