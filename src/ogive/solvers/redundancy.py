"""Columns that others add up to: a total beside its parts, or a dummy for every category.

Weight can move among such columns without changing any score. With little or no penalty the
Hessian is singular there, and Newton's method would divide rounding error by next to nothing. So
those directions are found, and the fit keeps to the smallest weights that give its scores.

A total that was rounded, as by float32, does add something: its rounding. That remainder is too
small for a Gram matrix of the columns to show, so the Hessian is told to measure it directly.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cho_solve
from scipy.linalg.lapack import dpstrf

from ogive.arrays import Array, to_numpy
from ogive.matrix.base import LocalMatrix, Sums
from ogive.matrix.products import mixed_gram, part_gram, read
from ogive.solvers.objective import Objective, Projection, Remainders
from ogive.solvers.passes import Targets
from ogive.solvers.sampling import Draw, Sampler

# A direction with less than this share of its columns' curvature is lost in their rounding.
_UNSEEN = 1e-12
# What solving for a direction leaves wrong in it, relatively.
_SOLVING_ERROR = 1e-10


class Redundancy(NamedTuple):
    columns: np.ndarray
    """Those that the others explain."""
    directions: np.ndarray
    """For each of them, the weights on [X - centre, 1] that all but cancel it."""
    is_exact: np.ndarray
    spreads: np.ndarray

    def made_known(self, objective: Objective) -> Objective | None:
        """The objective, told of the directions that its penalty is too faint to settle."""
        weights = self.directions[:-1]
        curvatures = objective.class_totals.sum() * ((weights * self.spreads) ** 2).max(axis=0)
        is_unseen = objective.l2 * (weights**2).sum(axis=0) < _UNSEEN * curvatures
        if (is_idle := is_unseen & self.is_exact).any():
            objective = replace(objective, projection=self._projection(objective, is_idle))
        if (is_faint := is_unseen & ~self.is_exact).any():
            remainders = Remainders(self.columns[is_faint], self.directions[:, is_faint])
            objective = replace(objective, remainders=remainders)
        return objective if is_unseen.any() else None

    def _projection(self, objective: Objective, is_idle: np.ndarray) -> Projection:
        directions = self.directions[:, is_idle]
        if objective.shifted_centre is not None:
            directions[-1] -= objective.shifted_centre @ directions
        # A penalty says which weights are the smallest. Without one, units should not matter.
        sizes = np.ones_like(self.spreads) if objective.l2 else self.spreads
        return Projection(directions, np.linalg.pinv(directions[:-1] * sizes) * sizes.T)


def _counted(part: LocalMatrix, targets: Targets) -> np.ndarray:
    """1 for each row that has any weight, and 0 for the others."""
    weights = targets.weights
    return np.ones(part.shape[0]) if weights is None else np.sign(to_numpy(weights))


def _unweighted(
    part: LocalMatrix, targets: Targets, scores: None, draw: Draw, *, measure: Callable[..., Any]
) -> Sums:
    counted = _counted(part, targets)
    index, _ = draw(counted)
    found = measure(part, index, counted if index is None else counted[index])
    return found if isinstance(found, tuple) else (found,)


def _part_columns(gram: np.ndarray, unseen: float) -> tuple[np.ndarray, np.ndarray, Callable]:
    """Columns that explain the rest, that rest, and a solver for the first ones' Gram matrix."""
    factor, order, rank, _ = dpstrf(gram, tol=unseen)
    return order[:rank] - 1, order[rank:] - 1, partial(cho_solve, (factor[:rank, :rank], False))


def _candidates(gram: np.ndarray, mixed: Callable[..., Sums]) -> tuple[np.ndarray, np.ndarray]:
    """The columns that the others explain, and each of them less the others' share in it."""
    scale = np.where(gram.diagonal() > 1e-290, gram.diagonal(), np.inf)[:, None] ** -0.5
    others, explained, solve = _part_columns(gram * scale * scale.T, _UNSEEN)
    explained = explained[scale[explained, 0] > 0]
    candidates = np.eye(len(gram))[:, explained] * scale
    if not len(explained):
        return explained, candidates
    # The second round takes out what the first left in, where the others are nearly redundant too.
    for _ in range(2):
        candidates[others] -= scale[others] * solve((scale * mixed(candidates)[0])[others])
    # Two copies of one rounded total leave the same remainder.
    own = mixed(candidates)[1]
    distinct, repeated, solve = _part_columns(own, 1e-6 * own.max())
    candidates[:, repeated] -= candidates[:, distinct] @ solve(own[np.ix_(distinct, repeated)])
    return explained, candidates / scale[explained].T


def _count_moves(
    part: LocalMatrix,
    targets: Targets,
    *,
    directions: np.ndarray,
    centre: Array,
    error: float,
    rounding: np.ndarray,
) -> tuple[None, Sums]:
    """How many rows each direction moves by more than rounding. Outliers must hide no others."""
    weights, counted, counts = part.place(directions[:-1]), _counted(part, targets), 0
    for rows in part.blocks(directions.shape[1]):
        block = read(part, rows, np.float64, centre)
        moves = abs(to_numpy(block @ weights) + directions[-1])
        sizes = to_numpy(abs(block) @ abs(weights)) + abs(directions[-1])
        sizes += np.median(sizes[:99], axis=0)
        counts += counted[rows] @ (moves > error * sizes + rounding)
    return None, (counts,)


def find_redundancy(objective: Objective) -> Redundancy | None:
    """A sample, which has every rare row, suggests directions. All rows must then agree."""
    matrix, centre, n_columns = objective.matrix, objective.centre, objective.matrix.shape[1]
    if matrix.shape[0] < 2 * n_columns:  # So few rows would be separated before it mattered.
        return None
    size = max(8 * n_columns, 2000)
    sampler = Sampler(size if 4 * size < matrix.shape[0] else np.inf)

    def on_sample(measure: Callable[..., Any], **more: Any) -> Sums:
        on_part = partial(_unweighted, measure=partial(measure, centre=centre, **more))
        return sampler.sweep(objective, matrix.split(None), on_part)

    (gram,) = on_sample(part_gram)
    spreads = np.sqrt(gram.diagonal() / gram[-1, -1])[:, None]
    gram[-1, -1] *= objective.fit_intercept
    columns, directions = _candidates(gram, lambda each: on_sample(mixed_gram, mixtures=each))
    if not directions.size:
        return None

    levels = np.zeros(n_columns) if centre is None else abs(centre)
    error = max(_SOLVING_ERROR, objective.blur)
    rounding = max(2 * np.finfo(float).eps, objective.blur) * levels @ abs(directions[:-1])
    terms = abs(directions) * spreads
    directions *= terms > (error * terms.sum(axis=0) + rounding) / 100
    count = partial(
        _count_moves, directions=directions, centre=centre, error=error, rounding=rounding
    )
    (n_moved,) = matrix.sweep(count, objective.targets)[1]
    return Redundancy(columns, directions, n_moved == 0, spreads[:-1])
