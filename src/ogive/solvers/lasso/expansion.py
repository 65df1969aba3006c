"""The loss as a function of the working weights alone, and its quadratic expansions.

The gradient comes from a float64 pass over X. The float32 columns only say how it changes from
there, so several of Newton's steps can share one pass, and rounding cannot move the optimum.
Arrays that belong to rows have a line per output.
"""

from typing import NamedTuple

import numpy as np

from ogive.matrix.base import ranges
from ogive.matrix.columns import Columns
from ogive.matrix.threads import map_threads
from ogive.solvers.lasso import sweeps
from ogive.solvers.lasso.quadratic import Quadratic
from ogive.solvers.objective import Objective, Point
from ogive.solvers.passes import Targets


class State(NamedTuple):
    parameters: np.ndarray
    """The working weights, output after output, and then the intercepts' changes."""
    moves: np.ndarray
    """How far the scores are from where the loss was expanded."""

    def plus(self, change: State, share: float = 1) -> State:
        return State(self.parameters + share * change.parameters, self.moves + share * change.moves)


class Rows:
    """What the loss makes of some scores."""

    def __init__(self, targets: Targets, scores: np.ndarray) -> None:
        self._targets, self._scores = targets, scores
        self.weights = np.ones(1) if targets.weights is None else targets.weights
        losses, residual = targets.loss(scores.T)
        self.loss, self._errors = float((losses * self.weights).sum()), residual.T
        self.residual = self._errors * self.weights

    def moved(self, moves: np.ndarray) -> Rows:
        return Rows(self._targets, self._scores + moves)

    def curvatures(self, floor: float) -> np.ndarray:
        return abs(self.residual) * (1 - abs(self._errors)).clip(floor)

    def chances(self) -> np.ndarray | None:
        """The softmax's probabilities, times the roots of the rows' weights."""
        if len(self._scores) == 1:
            return None
        is_right = self._targets.labels == np.arange(len(self._scores))[:, None]
        return np.ascontiguousarray((self._errors + is_right) * np.sqrt(self.weights))


def _origin(objective: Objective) -> np.ndarray:
    """Where the stored columns are zero, as the parameters see it. Sparse ones are never moved."""
    if objective.matrix.is_sparse and objective.shift is not None:
        return -objective.shift
    centre = objective.shifted_centre
    return np.zeros(objective.matrix.shape[1]) if centre is None else centre[:-1]


class Restriction:
    """The objective from `point` on, with every weight outside `working` held at zero."""

    def __init__(
        self, objective: Objective, point: Point, store: Columns, working: np.ndarray
    ) -> None:
        self.objective, self.store = objective, store
        self.lines, columns = np.divmod(np.flatnonzero(working.T), len(working))
        self.spans, self.size = store.spans(columns), len(columns)
        self.lengths = (self.spans[:, 1] - self.spans[:, 0]).astype(float)
        self._place, self._origin = (columns, self.lines), _origin(objective)[columns]
        weights, intercept_slopes = point.parameters[self._place], point.gradient[-1]
        slopes = point.gradient[self._place] - objective.l2 * weights
        slopes -= self._origin * intercept_slopes[self.lines]
        self.slopes = np.append(slopes, intercept_slopes)
        self.start, self._whole = np.append(weights, 0 * intercept_slopes), point.parameters
        scores = np.hstack([part.T for part in point.scores], dtype=float)
        self.rows = Rows(objective.all_targets(), scores)

    def extra_penalty(self, old: np.ndarray, new: np.ndarray) -> float:
        old, new, objective = old[: self.size], new[: self.size], self.objective
        ridge = objective.l2 / 2 * (new - old) @ (new + old)
        return ridge + objective.l1 * (abs(new) - abs(old)).sum()

    def widen(self, found: np.ndarray) -> np.ndarray:
        """The objective's own parameters."""
        whole, changes = self._whole.copy(), (found - self.start)[: self.size]
        whole[self._place] = found[: self.size]
        whole[-1] += found[self.size :]
        whole[-1] -= np.bincount(self.lines, self._origin * changes, whole.shape[1])
        return whole


class Expansion:
    """The quadratic model about `start`, whose scores are those of `rows`."""

    def __init__(self, problem: Restriction, start: np.ndarray, rows: Rows, floor: float) -> None:
        self._problem, self._start, self._chances = problem, start, rows.chances()
        store, lines, is_free = problem.store, problem.lines, problem.objective.fit_intercept
        # Implicit centring, and the pull between classes, cancel too many digits for float32.
        dtype = np.float32 if store.rows is None and self._chances is None else np.float64
        drift = (rows.residual - problem.rows.residual).astype(dtype, order="C")
        curvatures = rows.curvatures(floor) + np.sqrt(np.finfo(dtype).tiny)
        self._curvatures = curvatures = curvatures.astype(dtype, order="C")

        def describe(run: slice) -> np.ndarray:
            columns = store.values, store.rows, problem.spans[run], lines[run]
            return sweeps.describe(*columns, drift, curvatures)

        runs = ranges(problem.size, problem.size // (4 if problem.lengths.sum() > 1e6 else 1) + 1)
        products, sums, squares = np.hstack(map_threads(describe, runs))
        totals = curvatures.sum(axis=1, dtype=float)
        means = sums / totals[lines] * is_free
        spreads = np.maximum(squares - sums * means, 1e-7 * squares) + 1e-200
        self.slopes = problem.slopes + np.append(products, drift.sum(axis=1, dtype=float) * is_free)
        self.spreads = np.append(spreads, totals)
        means = np.append(means, np.full(len(totals), is_free))
        self._terms = np.column_stack([self.slopes, self.spreads, means])

    def first_state(self) -> State:
        return State(self._start, np.zeros_like(self._curvatures))

    def _later(self, moves: np.ndarray) -> np.ndarray | None:
        return None if self._chances is None else sweeps.from_later_classes(self._chances, moves)

    def _pull(self, moves: np.ndarray) -> np.ndarray:
        """The change in each row's residual."""
        if self._chances is None:
            return self._curvatures * moves
        earlier = sweeps.from_later_classes(self._chances[::-1].copy(), moves[::-1].copy())[::-1]
        return self._curvatures * moves - self._chances * (earlier + self._later(moves))

    def gain(self, state: State) -> float:
        half_pull = self._curvatures * state.moves / 2
        if self._chances is not None:
            half_pull -= self._chances * self._later(state.moves)
        rise = self.slopes @ (state.parameters - self._start) + np.vdot(half_pull, state.moves)
        return -float(rise + self._problem.extra_penalty(self._start, state.parameters))

    def sweep(self, state: State, order: np.ndarray) -> float:
        """Update in `state` the weights in `order`, and the intercepts. Returns the gain."""
        problem, objective = self._problem, self._problem.objective
        if self._chances is not None:
            order = order[
                problem.lines[order]
                .astype(np.min_scalar_type(len(state.moves)))
                .argsort(kind="stable")
            ]
        columns = problem.store.values, problem.store.rows, problem.spans, problem.lines, order
        model = self._terms, self._curvatures, self._chances, self._later(state.moves)
        return sweeps.sweep(*columns, *model, objective.l1, objective.l2, *state)

    def solve_together(self, state: State, chosen: np.ndarray) -> State:
        """The change that gives a few weights, and their intercepts, their best values at once."""
        problem, objective, count = self._problem, self._problem.objective, len(chosen)
        free = np.unique(problem.lines[chosen])[: len(state.moves) * objective.fit_intercept]
        if len(free) == len(state.moves) > 1:  # Moving every class alike changes nothing.
            free = free[1:]
        index, lines = (
            np.append(chosen, problem.size + free),
            np.append(problem.lines[chosen], free),
        )
        block = np.ones((len(index), state.moves.shape[1]))
        problem.store.read(problem.spans[chosen], block[:count])

        hessian = np.zeros((len(index), len(index)))
        if self._chances is not None:
            coupled = block * self._chances[lines]
            hessian -= coupled @ coupled.T
        slopes, pull = self.slopes[index], self._pull(state.moves)
        groups = {line: np.flatnonzero(lines == line) for line in np.unique(lines)}
        for line, group in groups.items():
            own = block[group]
            slopes[group] += own @ pull[line]
            own *= np.sqrt(self._curvatures[line])
            hessian[np.ix_(group, group)] = own @ own.T
        old = state.parameters[chosen]
        slopes[:count] += objective.l2 * old
        steps = Quadratic(hessian, slopes, old, objective).minimize(is_rough=False)[0]

        change = State(*map(np.zeros_like, state))
        change.parameters[index] = steps
        change.moves[list(groups)] = np.equal.outer(list(groups), lines) * steps @ block
        return change
