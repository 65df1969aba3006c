"""Which stand-in for the Hessian to use: a ladder from cheap and rough to dear and exact.

A fit starts on the best rung that costs only a few passes over X, and climbs when the steps still
to come would cost more than the next rung does.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from ogive.matrix.base import PerPart
from ogive.matrix.products import correlation
from ogive.solvers.costs import CALL, FLOP, gram_cost, hessian_cost, pass_cost, sample_size
from ogive.solvers.hessian import FullHessian
from ogive.solvers.objective import Objective
from ogive.solvers.per_class import DiagonalHessian, PrincipalHessian
from ogive.solvers.sampling import Sampler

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


def _full_rungs(objective: Objective) -> Iterator[Rung]:
    n_rows, n_columns = objective.matrix.shape
    n_free = (n_columns + 1) * max(objective.n_outputs - 1, 1)
    if n_free > _LARGEST_HESSIAN:
        return

    def rung(size: float, dtype: type) -> Rung:
        factoring = 0.7 * n_free**3 * FLOP + 4e-9 * n_free**2
        make = partial(FullHessian, objective, Sampler(size), dtype)
        return Rung(make, hessian_cost(objective, size) + factoring)

    size = sample_size(objective, n_columns, fewest_per_column=16)
    while size < 2 * n_rows:
        yield rung(size, np.float32)
        size *= 5
    yield rung(np.inf, np.float32 if gram_cost(objective, n_rows) > 3e-4 else np.float64)


def _per_class_rungs(objective: Objective, one_pass: float) -> Iterator[Rung]:
    n_rows, n_columns = objective.matrix.shape
    n_outputs, is_sparse = objective.n_outputs, objective.matrix.is_sparse

    def rung(size: float, n_directions: int = 0, n_leading: int = 0, setup_cost: float = 0) -> Rung:
        sampler = Sampler(size if size < n_rows / 2 and not is_sparse else np.inf)
        rows = min(sampler.size, n_rows)
        cost = one_pass * (1 + 3 * rows / n_rows)
        if not n_directions:
            return Rung(partial(DiagonalHessian, sampler), cost)
        cost += 2 * rows * n_columns * n_directions * FLOP
        cost += n_outputs * (CALL + 35 * n_leading**3 * FLOP)
        return Rung(partial(PrincipalHessian, sampler, n_directions, n_leading), cost, setup_cost)

    yield rung(max(1000, 100 * n_outputs))
    if n_columns <= _LARGEST_EIGENPROBLEM and n_outputs > 1:
        setup_cost = gram_cost(objective, 8 * n_columns) + 10 * n_columns**3 * FLOP
        setup_cost += 1e-7 * n_columns**2 * (n_columns < 300)
        affordable = (one_pass / (n_outputs * (20 if n_outputs < 100 else 200) * FLOP)) ** (1 / 3)
        n_leading = min(int(max(affordable, 32)), n_columns)
        yield rung(max(3000, 40 * n_outputs), n_columns, n_leading, setup_cost)
    elif n_columns > 1500 and not is_sparse:
        for count in (128, 512, 1536):
            if 3 * count <= min(n_rows, n_columns) and n_outputs * count**2 < 1e8:
                setup_cost = 8 * count**2 * (n_columns + 10 * count) * FLOP
                yield rung(8 * count * n_outputs**0.5, count, count, setup_cost)


class Ladder:
    """The rung in use. It can outlive a fit, and serve the next one on the same rows.

    Its costs are counted in passes over X.
    """

    def __init__(self, objective: Objective, is_known_hard: bool = False) -> None:
        self._one_pass = one_pass = pass_cost(objective)
        self.memory = int(min(max(one_pass / (3e-9 * objective.n_parameters), 5), 30))
        """How many steps L-BFGS can remember without costing much more than a pass."""
        full = list(_full_rungs(objective))
        full_cost = full[0].cost if full else np.inf
        self._correlation = np.inf if is_known_hard else np.nan
        if full_cost > max(1.5 * one_pass, 3e-4) and not is_known_hard:
            self._correlation = correlation(objective.matrix)
        # Without a penalty, nothing bounds the gap that the diagonal might be missing.
        self.is_independent = self._correlation < 1.4 and objective.l2 > 0
        """Whether the columns look independent, so that the diagonal should do."""

        diagonal, *rough = _per_class_rungs(objective, one_pass)
        # A few leading directions are no help where all directions are alike.
        has_all_directions = (
            objective.n_outputs > 1 and objective.matrix.shape[1] <= _LARGEST_EIGENPROBLEM
        )
        if (self.is_independent or (is_known_hard and full)) and not has_all_directions:
            rough = []
        self._rungs = [diagonal, *(rung for rung in rough if rung.cost < full_cost / 3), *full]
        affordable = max(5 * one_pass, 1e-3) * (not self.is_independent)
        if full_cost <= affordable:
            self._rungs = full
        elif self._rungs[1:]:
            affordable = max(affordable, 100 * one_pass * (self._correlation > 3))
            if is_known_hard or self._rungs[1].cost <= affordable:
                del self._rungs[0]
        self._stand_on_first()

    def _stand_on_first(self) -> None:
        self.preconditioner, self.is_ready = self._rungs[0].make(), False
        self.is_diagonal = type(self.preconditioner) is DiagonalHessian
        self.refresh_cost = self._rungs[0].refresh_cost / self._one_pass
        self.climb_cost = self._rungs[1].cost / self._one_pass if self._rungs[1:] else np.inf
        self.is_free = self._rungs[0].refresh_cost < 3e-4 and not self._rungs[1:]
        """Whether it is exact, and so cheap that every step may as well be Newton's own."""
        self.credible_gain = np.inf
        """A step that promises more than this many times the whole objective calls for a climb."""
        if self.is_diagonal and self.climb_cost < 100 and np.isnan(self._correlation):
            self.credible_gain = 2  # It is counting correlated columns twice.
        elif isinstance(self.preconditioner, FullHessian) and self._rungs[1:]:
            self.credible_gain = 50  # Its sample lacks the few rows that part two columns.

    def refresh(self, objective: Objective, scores: PerPart) -> None:
        self.preconditioner.refresh(objective, scores)
        self.is_ready = True

    def climb(self) -> None:
        del self._rungs[0]
        self._stand_on_first()
