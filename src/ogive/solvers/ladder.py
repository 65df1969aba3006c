"""Which stand-in for the Hessian to use: a ladder from cheap and rough to dear and exact.

A fit starts on the best rung that costs only a few passes over X, and climbs when the steps still
to come would cost more than the next rung does. Costs are rough seconds on two cores, worked out
from the data's shape and never from a clock, so that every run takes the same path.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from ogive.matrix.base import PerPart
from ogive.solvers.hessian import FullHessian
from ogive.solvers.objective import Objective
from ogive.solvers.per_class import PerClassHessian
from ogive.solvers.sampling import Sampler

FLOP = 6e-12
"""One float32 operation in a large product."""
_CALL = 5e-5
_SCORE = 4e-9
_BYTE = 3e-11

# Matrices with more rows than these take too much memory, or too long to factor.
_LARGEST_HESSIAN = 5000
_LARGEST_EIGENPROBLEM = 3100


class Preconditioner(Protocol):
    doubt: float
    """How far the true gap may exceed the decrement that this matrix reports."""

    def refresh(self, objective: Objective, scores: PerPart) -> None: ...

    def solve(self, gradient: np.ndarray) -> np.ndarray: ...

    def bound(self, gradient: np.ndarray, l2: float) -> float:
        """A gap that needs no trust in this matrix, or infinity if it offers none."""


class Rung(NamedTuple):
    make: Callable[[], Preconditioner]
    refresh_cost: float
    setup_cost: float = 0.0

    @property
    def cost(self) -> float:
        return self.setup_cost + self.refresh_cost


def pass_cost(objective: Objective) -> float:
    matrix, n_outputs = objective.matrix, objective.n_outputs
    if matrix.is_sparse:
        per_value = 5e-10 + 3e-10 * n_outputs
    else:
        size = np.dtype(objective.dtype).itemsize
        per_value = size * (_BYTE + (n_outputs > 1) * (n_outputs + 6) * FLOP)
    per_score = _SCORE * matrix.shape[0] * n_outputs
    return 2 * _CALL + matrix.n_values * per_value + per_score + 2e-8 * objective.n_parameters


def gram_cost(objective: Objective, size: float, n_columns: int | None = None) -> float:
    """Rough seconds for the Gram matrix of `size` rows, over some columns or all."""
    n_rows, n_columns = objective.matrix.shape[0], n_columns or objective.matrix.shape[1]
    stored = objective.matrix.n_values / n_rows
    width = min(stored, n_columns)
    per_product = 3e-10 if objective.matrix.is_sparse else FLOP
    per_row = width**2 * per_product + stored * 6e-10
    return _CALL + _SCORE * n_rows + min(size, n_rows) * per_row + 2e-9 * n_columns**2


def _full_rungs(objective: Objective, one_pass: float) -> Iterator[Rung]:
    n_rows, n_columns = objective.matrix.shape
    n_outputs = objective.n_outputs
    n_free = (n_columns + 1) * max(n_outputs - 1, 1)
    if n_free > _LARGEST_HESSIAN:
        return
    n_pairs = max(n_outputs * (n_outputs - 1) // 2, 1)

    def rung(size: float, dtype: type) -> Rung:
        grams = n_pairs * gram_cost(objective, size) * (1.5 if dtype is np.float64 else 1)
        make = partial(FullHessian, objective, Sampler(size, n_rows), dtype)
        return Rung(make, grams + n_free**3 * FLOP * 0.7 + n_free**2 * 4e-9)

    # As many rows as one pass would pay for, within what is useful.
    affordable = n_rows * one_pass / (n_pairs * gram_cost(objective, n_rows))
    fewest = 16 * (n_columns + 1) / max(n_outputs - 1, 1) ** 0.5
    size = max(min(affordable, 300 * (n_columns + 1)), fewest, 2000)
    while size < n_rows * (0.5 if gram_cost(objective, n_rows) < 2e-3 else 2):
        yield rung(size, np.float32)
        size *= 5
    yield rung(np.inf, np.float32 if gram_cost(objective, n_rows) > 3e-4 else np.float64)


def _per_class_rungs(objective: Objective, one_pass: float) -> Iterator[Rung]:
    n_rows, n_columns = objective.matrix.shape
    n_outputs, is_sparse = objective.n_outputs, objective.matrix.is_sparse

    def rung(size: float, n_directions: int, n_leading: int, setup_cost: float) -> Rung:
        sampler = Sampler(size if size < n_rows / 2 and not is_sparse else np.inf, n_rows)
        rows = min(sampler.size, n_rows)
        cost = one_pass * (0.5 + 2 * rows / n_rows) + 2 * rows * n_columns * n_directions * FLOP
        cost += n_outputs * (_CALL * (n_leading > 0) + 20 * n_leading**3 * FLOP)
        make = partial(PerClassHessian, objective, sampler, n_directions, n_leading)
        return Rung(make, cost, setup_cost)

    yield rung(max(2000, 100 * n_outputs), 0, 0, 0)
    if n_columns <= _LARGEST_EIGENPROBLEM and n_outputs > 1:
        setup_cost = gram_cost(objective, 8 * n_columns) + 10 * n_columns**3 * FLOP
        setup_cost += 1e-7 * n_columns**2 * (n_columns < 300)
        affordable = (2 * one_pass / (n_outputs * 20 * FLOP)) ** (1 / 3)
        n_leading = min(int(max(affordable, 32)), n_columns)
        yield rung(max(4000, 2 * n_leading * n_outputs), n_columns, n_leading, setup_cost)
        if n_leading < n_columns and n_outputs * n_columns**2 < 1e8:
            yield rung(np.inf, n_columns, n_columns, setup_cost)
    elif n_columns > 1500 and not is_sparse:
        for count in (128, 512, 1536):
            if 3 * count <= min(n_rows, n_columns) and n_outputs * count**2 < 1e8:
                setup_cost = 8 * count**2 * (n_columns + 10 * count) * FLOP
                yield rung(8 * count * n_outputs**0.5, count, count, setup_cost)


class Ladder:
    """The rung in use. It can outlive a fit, and serve the next one on the same rows."""

    def __init__(self, objective: Objective) -> None:
        self.pass_cost = pass_cost(objective)
        rungs = list(_full_rungs(objective, self.pass_cost))
        budget = max(5 * self.pass_cost, 1e-3)
        if not rungs or rungs[0].cost > budget:
            limit = rungs[0].cost / 3 if rungs else np.inf
            rough = _per_class_rungs(objective, self.pass_cost)
            rungs = [next(rough), *(rung for rung in rough if rung.cost < limit), *rungs]
            while len(rungs) > 1 and rungs[1].cost <= budget:
                del rungs[0]
        self._rungs = rungs
        self.preconditioner = rungs[0].make()
        self.is_ready = False

    def refresh(self, objective: Objective, scores: PerPart) -> None:
        self.preconditioner.refresh(objective, scores)
        self.is_ready = True

    @property
    def refresh_cost(self) -> float:
        return self._rungs[0].refresh_cost

    @property
    def climb_cost(self) -> float:
        return self._rungs[1].cost if len(self._rungs) > 1 else np.inf

    def climb(self) -> None:
        if len(self._rungs) > 1:
            del self._rungs[0]
            self.preconditioner = self._rungs[0].make()
