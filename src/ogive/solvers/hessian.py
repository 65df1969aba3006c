"""The whole Hessian, from every row or from a sample, and its Cholesky factor."""

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpotrf

from ogive.arrays import Array, to_numpy
from ogive.loss import softmax
from ogive.matrix.base import LocalMatrix, PerPart, Sums
from ogive.matrix.products import part_gram
from ogive.solvers.objective import Objective, Targets, refuse_values
from ogive.solvers.sampling import CURVATURE_FLOOR, Sampler, row_curvatures

# Below these squared pivots, relative to the diagonal, rounding has eaten a Hessian's digits.
_SMALLEST_PIVOT = {np.float32: 1e-4, np.float64: 1e-14}


def _pair_curvatures(targets: Targets, scores: Array) -> Any:
    """p_k p_l for each pair of classes. A softmax Hessian is a sum over these pairs."""
    if scores.shape[1] == 1:
        yield to_numpy(row_curvatures(targets, scores))[:, 0]
        return
    chances = np.asfortranarray(to_numpy(softmax(scores)))
    right = np.arange(len(chances)), to_numpy(targets.labels)
    chances[right] = np.maximum(chances[right], CURVATURE_FLOOR)
    if targets.weights is not None:
        chances *= np.sqrt(to_numpy(targets.weights))[:, None]
    for first, second in combinations(chances.T, 2):
        yield first * second


def _pair_grams(
    part: LocalMatrix,
    targets: Targets,
    scores: Array,
    rarity: Array,
    *,
    sampler: Sampler,
    centre: np.ndarray | None,
    dtype: Any,
    columns: np.ndarray | None,
) -> tuple[Array, Sums]:
    rarity = sampler.survey(part, rarity)
    grams = []
    for curvatures in _pair_curvatures(targets, scores):
        index, counts = sampler.draw(curvatures, rarity)
        weights = curvatures if index is None else curvatures[index] * counts
        grams.append(part_gram(part, index, weights, centre, dtype, columns))
    return rarity, tuple(grams)


def loss_hessian(
    objective: Objective, scores: PerPart, sampler: Sampler, rarity: PerPart, dtype: Any, columns: np.ndarray | None = None
) -> tuple[np.ndarray, PerPart]:
    """The loss's Hessian about `objective.centre`, indexed [output, column, output, column]."""
    measure = partial(_pair_grams, sampler=sampler, centre=objective.centre, dtype=dtype, columns=columns)
    rarity, grams = objective.matrix.sweep(measure, objective.targets, scores, rarity)
    n_outputs, size = objective.n_outputs, len(grams[0])
    if n_outputs == 1:
        return grams[0].astype(float, copy=False).reshape(1, size, 1, size), rarity
    hessian = np.zeros((n_outputs, size, n_outputs, size))
    for (first, second), gram in zip(combinations(range(n_outputs), 2), grams, strict=True):
        hessian[first, :, first] += gram
        hessian[second, :, second] += gram
        hessian[first, :, second] = hessian[second, :, first] = -gram
    return hessian, rarity


class Cholesky:
    """Solves with a symmetric matrix that is scaled to a unit diagonal, and may be singular."""

    def __init__(self, matrix: np.ndarray) -> None:
        diagonal = matrix.diagonal()
        # A column without curvature is constant, and never moves.
        self._scale = np.where(diagonal > 1e-290, diagonal, np.inf) ** -0.5
        matrix *= self._scale
        matrix *= self._scale[:, None]
        self.smallest_pivot = 0.0
        for jitter in (0, 1e-13, 1e-11, 1e-8, 1e-5, 1e-2, len(matrix)):
            matrix.flat[:: len(matrix) + 1] = 1 + jitter
            self._factor, failed = dpotrf(matrix.T, lower=True, clean=False)
            if not failed and not jitter:
                self.smallest_pivot = self._factor.diagonal().min() ** 2
            if not failed and (jitter or self.smallest_pivot > _SMALLEST_PIVOT[np.float64]):
                break

    def solve(self, vector: np.ndarray) -> np.ndarray:
        half = dtrsv(self._factor, vector * self._scale, lower=True, overwrite_x=True)
        return dtrsv(self._factor, half, lower=True, trans=True, overwrite_x=True) * self._scale


class FullHessian:
    """Newton's own matrix. With every row, and fresh at each step, it gives Newton's method."""

    # How far the true gap may exceed the decrement that this matrix reports.
    doubt = 3.0

    def __init__(self, objective: Objective, sampler: Sampler, dtype: Any) -> None:
        self._sampler = sampler
        self._dtype = np.float64 if objective.matrix.is_sparse else dtype
        self._rarity = objective.matrix.split(None)

    def refresh(self, objective: Objective, scores: PerPart) -> None:
        hessian, self._rarity = loss_hessian(
            objective, scores, self._sampler, self._rarity, self._dtype
        )
        self._centre = objective.shifted_centre
        self._size = hessian.shape[1] - (not objective.fit_intercept)
        is_finite = np.isfinite(np.einsum("kjkj->", hessian))
        if is_finite:
            self._factor = Cholesky(self._with_penalty(hessian, objective.l2))
        if self._dtype is np.float64:
            if not is_finite:
                refuse_values(objective.matrix)
        elif not is_finite or self._factor.smallest_pivot < _SMALLEST_PIVOT[np.float32]:
            self._dtype = np.float64
            self.refresh(objective, scores)

    def _with_penalty(self, hessian: np.ndarray, l2: float) -> np.ndarray:
        """Adding one number to every class changes nothing, so the busiest class is held still."""
        n_outputs, size = len(hessian), self._size
        columns = np.arange(hessian.shape[1] - 1)
        if n_outputs == 1:
            hessian[0, columns, 0, columns] += l2
            return hessian[0, :size, 0, :size]
        hessian[:, columns, :, columns] += l2 * (np.eye(n_outputs) - 1 / n_outputs)
        self._moving = np.delete(np.arange(n_outputs), hessian[:, -1, :, -1].diagonal().argmax())
        hessian = hessian[self._moving, :size][:, :, self._moving, :size]
        return hessian.reshape(len(self._moving) * size, -1)

    def bound(self, gradient: np.ndarray, l2: float) -> float:
        return np.inf

    def solve(self, gradient: np.ndarray) -> np.ndarray:
        """The inverse Hessian times `gradient`."""
        if self._centre is not None:
            gradient = gradient - self._centre[:, None] * gradient[-1]
        step, size = np.zeros(gradient.shape), self._size
        if step.shape[1] == 1:
            step[:size, 0] = self._factor.solve(gradient[:size, 0])
        else:
            solved = self._factor.solve(gradient[:size, self._moving].T.ravel())
            step[:size, self._moving] = solved.reshape(-1, size).T
            step -= step.mean(axis=1, keepdims=True)
        if self._centre is not None:
            step[-1] -= self._centre @ step
        return step
