"""Which rows the columns separate, so that an unpenalised fit has no finite optimum.

A direction D in parameter space gives each row a *margin* over each rival class: its own class's
score less the rival's. If no margin is negative and some are positive, the likelihood rises for
ever along D. Such directions are found by the linear program

    maximise the sum of the margins, subject to every margin >= 0 and -1 <= D <= 1.

Few of its constraints bind, so it is solved on some, and then those that it breaks are added.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from ogive.arrays import Array
from ogive.errors import InputError

# A margin this small, in units of a column's typical size, is a tie. The solver is held to less.
_TIE = 1e-7
_TOLERANCES = (1e-9, 1e-8, 1e-7)
_LONGEST_ROW = 1e3


def separated_pairs(X: Array, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """(n_rows, n_classes): true where a row's probability of that class can be driven to zero.

    X is dense or CSR, and an intercept is implied.
    """
    rows = _standardised(X)
    is_rival = labels[:, None] != np.arange(n_classes)
    undecided = is_rival.copy()
    # Only some margins are positive at a vertex. Those no longer constrain the search for others,
    # since enough of this direction, added to the next, keeps them positive.
    watched = np.zeros_like(undecided)
    while undecided.any():
        gained = undecided & (_best_margins(rows, labels, undecided, watched) > _TIE)
        if not gained.any():
            break
        undecided &= ~gained
        watched &= undecided
    return is_rival & ~undecided


def _standardised(X: Array) -> Array:
    """[X, 1], with each column in units of its typical non-zero size, which no outlier moves."""
    if sparse.issparse(X):
        rows = sparse.hstack([X, np.ones((X.shape[0], 1))], format="csc")
        columns = np.split(rows.data, rows.indptr[1:-1])
    else:
        rows = np.ones((X.shape[0], X.shape[1] + 1), order="F")
        rows[:, :-1] = X - np.median(X[:: len(X) // 1000 + 1], axis=0)
        columns = list(rows.T)
    for column in columns:
        sizes = np.abs(column[column != 0])
        column /= np.median(sizes[:: len(sizes) // 1000 + 1]) if len(sizes) else 1
    # Shrinking a row changes the sign of none of its margins.
    shrinking = 1 / np.maximum(np.sqrt((rows * rows).sum(axis=1)) / _LONGEST_ROW, 1)
    return sparse.diags_array(shrinking, format="csr") @ rows


def _best_margins(
    rows: Array, labels: np.ndarray, pairs: np.ndarray, watched: np.ndarray
) -> np.ndarray:
    """Solve the program over `pairs`, adding to `watched` each constraint that it needs."""
    n_rows, n_classes = pairs.shape
    own = np.arange(n_rows), labels
    # Any positive weights will do in the sum. These keep outliers from drowning the other rows.
    weights = pairs / np.sqrt((rows * rows).sum(axis=1))[:, None]
    weights[own] = -weights.sum(axis=1)
    cost = (rows.T @ weights[:, 1:]).T.ravel()
    batch = max(3 * len(cost), 500)
    while True:
        direction = _solve(cost, _negated_margins(rows, labels, watched))
        scores = np.zeros(pairs.shape)
        scores[:, 1:] = rows @ direction.reshape(n_classes - 1, -1).T
        margins = scores[own][:, None] - scores
        broken = np.flatnonzero(pairs & ~watched & (margins < -_TIE / 10))
        if not len(broken):
            return margins
        by_size = broken[np.argsort(margins.flat[broken])]
        # The worst tend to be alike, so take an even spread that starts with the worst.
        watched.flat[by_size[:: len(broken) // batch + 1]] = True


def _solve(cost: np.ndarray, constraints: sparse.csr_array) -> np.ndarray:
    """Nearly parallel constraints can defeat the tightest tolerance."""
    for tolerance in _TOLERANCES:
        options = {"primal_feasibility_tolerance": tolerance, "presolve": False}
        zeros = np.zeros(constraints.shape[0])
        answer = linprog(cost, constraints, zeros, bounds=(-1, 1), options=options)
        if answer.success:
            return answer.x
    raise InputError("The check for separation failed. Look for extreme values in the columns.")


def _negated_margins(rows: Array, labels: np.ndarray, pairs: np.ndarray) -> sparse.csr_array:
    """A line per pair. The first class has no parameters: its scores are zero."""
    index, rivals = np.nonzero(pairs)
    chosen = sparse.csr_array(rows[index])
    signs = [(rivals == k) - 1.0 * (labels[index] == k) for k in range(1, pairs.shape[1])]
    return sparse.hstack([sparse.diags_array(sign) @ chosen for sign in signs], format="csr")
