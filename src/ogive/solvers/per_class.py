"""A stand-in for a Hessian too large to build: each class by itself, about its own mean.

Columns are first turned to their principal directions. A class then has a full matrix among the
few leading directions, and a diagonal among the others. With no directions at all, this is the
plain diagonal of the centred Hessian.
"""

from functools import partial
from typing import Any

import numpy as np

from ogive.arrays import Array, to_numpy
from ogive.matrix.base import LocalMatrix, PerPart, Sums
from ogive.matrix.products import read
from ogive.solvers.directions import Directions, principal_directions
from ogive.solvers.objective import Objective, Targets, refuse_values
from ogive.solvers.sampling import Sampler, row_curvatures

_ROWS_PER_LEADING_DIRECTION = 10


def _moments(
    part: LocalMatrix,
    targets: Targets,
    scores: Array,
    rarity: Array,
    *,
    sampler: Sampler,
    centre: np.ndarray | None,
    basis: np.ndarray | None,
    n_leading: int,
    dtype: Any,
) -> tuple[Array, Sums]:
    """Per class, weighted by curvature: the total, and sums of columns, squares and products."""
    n_classes = scores.shape[1]
    curvatures = np.empty(scores.shape, dtype)
    for rows in part.score_blocks(n_classes):
        curvatures[rows] = to_numpy(row_curvatures(targets, scores, rows)) + 1e-25
    rarity = sampler.survey(part, rarity)
    # Every class gets its share of the sample, however rare it is.
    index, counts = sampler.draw(curvatures @ (1 / curvatures.sum(axis=0)), rarity)
    if index is not None:
        curvatures = curvatures[index] * counts[:, None].astype(dtype)

    shape = part.shape[1], n_classes
    n_directions = 0 if basis is None else basis.shape[1]
    sums, turned_squares = np.zeros(shape), np.zeros((n_directions, n_classes))
    squares = np.zeros(shape) if n_directions < shape[0] else None
    leading = np.empty((len(curvatures), n_leading), dtype)
    for rows, span in part.chosen_blocks(index):
        block, weights = read(part, rows, dtype, centre), part.place(curvatures[span])
        sums += to_numpy(block.T @ weights)
        if squares is not None:
            squares += to_numpy((block**2).T @ weights)
        if basis is not None:
            turned = block @ part.place(basis, dtype)
            turned_squares += to_numpy((turned**2).T @ weights)
            leading[span] = to_numpy(turned[:, :n_leading])
    totals = curvatures.sum(axis=0, dtype=float)
    quota = _ROWS_PER_LEADING_DIRECTION * n_leading * part.shape[0] / sampler.n_rows
    products = _leading_products(leading, curvatures, quota) if n_leading else 0.0
    return rarity, (totals, sums, 0.0 if squares is None else squares, turned_squares, products)


def _leading_products(leading: np.ndarray, curvatures: np.ndarray, quota: float) -> np.ndarray:
    """Each class's Gram matrix of [leading, 1], from the rows that matter to that class."""
    leading = np.column_stack([leading, np.ones(len(leading), leading.dtype)])
    products = np.empty((curvatures.shape[1], *leading.shape[1:] * 2), leading.dtype)
    draws = np.random.default_rng(0).random(len(leading))
    for product, weights in zip(products, np.ascontiguousarray(curvatures.T), strict=True):
        # A row lighter than this is drawn by chance, and then counts for this much.
        unit = weights.sum() / max(quota, 1)
        chosen = np.flatnonzero(draws * unit < weights)
        rows = leading[chosen] * np.sqrt(np.maximum(weights[chosen], unit))[:, None]
        np.matmul(rows.T, rows, out=product)
    return products


class PerClassHessian:
    def __init__(
        self, objective: Objective, sampler: Sampler, n_directions: int = 0, n_leading: int = 0
    ) -> None:
        self._sampler, self._n_directions, self._n_leading = sampler, n_directions, n_leading
        self._rarity = objective.matrix.split(None)
        self._directions: Directions | None = None
        # Short of every direction, two nearly equal columns could hide any gap from the decrement.
        self.doubt = 10.0 if n_directions == objective.matrix.shape[1] else 1e5

    def refresh(self, objective: Objective, scores: PerPart) -> None:
        if self._n_directions and self._directions is None:
            self._directions, self._rarity = principal_directions(
                objective, scores, self._rarity, self._n_directions
            )
        directions = self._directions
        measure = partial(
            _moments,
            sampler=self._sampler,
            centre=objective.centre,
            basis=directions and directions.basis,
            n_leading=self._n_leading,
            dtype=directions.dtype if directions else objective.dtype,
        )
        self._rarity, moments = objective.matrix.sweep(
            measure, objective.targets, scores, self._rarity
        )
        self._totals, sums, squares, turned_squares, products = moments
        if not np.isfinite(np.sum(squares) + turned_squares.sum()):
            refuse_values(objective.matrix)
        means, l2 = sums / self._totals, objective.l2
        centre = objective.shifted_centre
        self._means = means if centre is None else means + centre[:-1, None]

        variances = _centred(squares, means, self._totals)
        self._rest_inverse = None
        if directions:
            turned_means = directions.basis.T @ means
            turned_variances = _centred(turned_squares, turned_means, self._totals)
            ridge = l2 * (directions.basis**2).sum(axis=0)[:, None]
            self._turned_inverse = _reciprocal(turned_variances + ridge + 1e-13)
            if self._n_leading:
                self._leading_inverse = _invert_leading(products, directions, l2)
        if self._n_directions < len(means):
            if directions:
                scaled_total = directions.scale**2 @ variances
                variances *= np.maximum(1 - turned_variances.sum(axis=0) / scaled_total, 1e-6)
            self._rest_inverse = _reciprocal(variances + l2)

        self._solved_means = None
        if not objective.fit_intercept:
            self._solved_means = self._solve_centred(self._means)
            self._pivot = 1 / self._totals + np.einsum("jk,jk->k", self._means, self._solved_means)

    def bound(self, gradient: np.ndarray, l2: float) -> float:
        """The duality gap: the penalty gives every direction at least its own curvature."""
        centred = gradient[:-1] - self._means * gradient[-1]
        return np.vdot(centred, centred) / (2 * l2) + (gradient[-1] ** 2 / self._totals).sum()

    def _solve_centred(self, gradient: np.ndarray) -> np.ndarray:
        directions = self._directions
        if directions is None:
            return gradient * self._rest_inverse
        turned = directions.turn(gradient)
        solved = turned * self._turned_inverse
        if count := self._n_leading:
            leading = turned[:count].T[:, :, None].astype(directions.dtype)
            solved[:count] = (self._leading_inverse @ leading)[:, :, 0].T
        if self._rest_inverse is None:
            return directions.turn_back(solved)
        rest = gradient - directions.turn_back(turned) / directions.scale[:, None] ** 2
        rest *= self._rest_inverse
        overlap = directions.turn(rest / directions.scale[:, None] ** 2)
        return rest + directions.turn_back(solved - overlap)

    def solve(self, gradient: np.ndarray) -> np.ndarray:
        """The inverse of the stand-in, times `gradient`."""
        step = np.zeros(gradient.shape)
        if self._solved_means is None:
            step[:-1] = self._solve_centred(gradient[:-1] - self._means * gradient[-1])
            step[-1] = gradient[-1] / self._totals - np.einsum("jk,jk->k", self._means, step[:-1])
        else:
            # Without an intercept the mean is a direction like another (Sherman and Morrison).
            solved = self._solve_centred(gradient[:-1])
            along = np.einsum("jk,jk->k", self._means, solved) / self._pivot
            step[:-1] = solved - self._solved_means * along
        if step.shape[1] > 1:
            step -= step @ np.full((step.shape[1], 1), 1 / step.shape[1])
        return step


def _centred(squares: Array, means: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Sums of squares about the mean, no smaller than what rounding could have hidden."""
    return np.maximum(squares - totals * means**2, 1e-7 * squares)


def _reciprocal(values: np.ndarray) -> np.ndarray:
    return 1 / np.where(values > 1e-290, values, np.inf)


def _invert_leading(products: np.ndarray, directions: Directions, l2: float) -> np.ndarray:
    sums, totals = products[:, -1, :-1], products[:, -1:, -1:] + 1e-30
    blocks = products[:, :-1, :-1] - sums[:, :, None] * sums[:, None, :] / totals
    basis = directions.basis[:, : blocks.shape[1]]
    blocks += l2 * basis.T @ basis
    diagonal = np.einsum("kjj->kj", blocks)
    diagonal += 100 * np.finfo(blocks.dtype).eps * np.einsum("kjj->kj", products)[:, :-1] + 1e-13
    return np.linalg.inv(blocks)
