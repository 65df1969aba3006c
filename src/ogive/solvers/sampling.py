"""The rows that stand in for all the rest when a Hessian is estimated.

A row is drawn in proportion to its curvature and counts for one over its chance, so the estimate
is unbiased. A row that carries much of one column by itself is all but certain to be drawn, or a
rare column's curvature would be guessed from nothing.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ogive.arrays import Array, namespace, to_numpy
from ogive.matrix.base import LocalMatrix, PerPart, Sums
from ogive.matrix.products import few_rows, squared
from ogive.matrix.sparse_kernels import row_peaks
from ogive.solvers.objective import Objective
from ogive.solvers.passes import Targets

CURVATURE_FLOOR = 0.01
"""A badly misjudged row has almost no curvature, and would invite an enormous step."""

_ROWS_PER_COLUMN = 100
_LEAST_IMPORTANCE = 0.05

Draw = Callable[[np.ndarray], tuple[np.ndarray | None, Array]]
"""From each row's importance to the rows drawn (None for all), and how many each stands for."""


def floor_after(move: float) -> float:
    """Near the optimum a floor only hides part of the gap, unless secants make up for it."""
    return CURVATURE_FLOOR if move > 1 else CURVATURE_FLOOR**2


def row_curvatures(
    targets: Targets, scores: Array, rows: slice = slice(None), floor: float = CURVATURE_FLOOR
) -> Array:
    """Each score's weighted p (1 - p). The residual is p or p - 1, and both give that product."""
    size = abs(targets.loss(scores[rows], rows)[1])
    curvatures = size * (1 - size).clip(floor, None)
    return curvatures if targets.weights is None else curvatures * targets.weights[rows, None]


def part_curvatures(
    part: LocalMatrix,
    targets: Targets,
    scores: Array,
    dtype: Any = np.float64,
    floor: float = CURVATURE_FLOOR,
) -> Array:
    """`row_curvatures` of a whole part, computed in cache. None is subnormal in `dtype`."""
    curvatures, least = part.empty(scores.shape, dtype), float(np.finfo(dtype).tiny) ** (2 / 3)
    for rows in part.score_blocks(scores.shape[1]):
        block = curvatures[rows]
        block[:] = row_curvatures(targets, scores, rows, floor)
        # A row without weight must not lend a trace of curvature to a column that has no other.
        block += least if targets.weights is None else least * part.place(block > 0, dtype)
    return curvatures


def _dense_rarity(part: LocalMatrix) -> Array:
    """Each row's largest squared z-score, among columns that a small sample shows to be lumpy."""
    n_rows = part.shape[0]
    probe = to_numpy(few_rows(part, min(max(n_rows // 32, 64), 512)))
    mean = probe[0] + (probe - probe[0]).mean(axis=0)  # Exact for a column that looks constant.
    squares = (probe - mean) ** 2
    lumpy = np.flatnonzero(squares.max(axis=0) >= 0.5 * squares.sum(axis=0))
    if not len(lumpy):
        return 0.0
    spread = np.sqrt(squares[:, lumpy].mean(axis=0))
    middle, columns = part.place(mean[lumpy], part.dtype), part.place(lumpy)
    scale = part.place(1 / np.maximum(spread, 1e-15), part.dtype)
    largest = np.empty(n_rows)
    for rows in part.blocks():
        scores = abs((part.rows(rows)[:, columns] - middle) * scale)
        largest[rows] = to_numpy(namespace(scores).max(scores, axis=1))
    return np.minimum(largest, 1e15) ** 2


def _sparse_rarity(part: LocalMatrix) -> np.ndarray:
    """The same for sparse rows, among all columns and about zero."""
    pieces = []
    for rows in part.blocks():
        squares = squared(part.rows(rows))
        mean_squares = np.ones(squares.shape[0]) @ squares / squares.shape[0]
        factors = 1 / (mean_squares + 1e-300)
        pieces.append(row_peaks(squares.data, squares.indices, squares.indptr, factors))
    return np.concatenate(pieces)


def _draw(importance: np.ndarray, *, share: Array) -> tuple[np.ndarray | None, Array]:
    if share is None or not (total := importance.sum()) > 0:
        return None, 1.0
    chance = importance * (len(importance) / total)
    # Rows that a column all but separates have little curvature, and yet all of that column's.
    chance[(chance < _LEAST_IMPORTANCE) & (chance > 1e-12)] = _LEAST_IMPORTANCE
    chance *= share
    draws = np.random.default_rng(len(chance)).random(len(chance), np.float32)
    index = np.flatnonzero(draws < chance)
    return index, 1 / np.minimum(chance[index], 1)


def _sample_part(
    part: LocalMatrix,
    targets: Targets,
    scores: Array,
    rarity: Array | None,
    *pieces: Any,
    measure: Callable[..., Sums],
    size: float,
    n_rows: int,
) -> tuple[Array | None, Sums]:
    share = None
    if size < np.inf:
        if rarity is None:
            rarity = _sparse_rarity(part) if part.is_sparse else _dense_rarity(part)
        share = np.maximum(size, _ROWS_PER_COLUMN * rarity) / n_rows
    return rarity, measure(part, targets, scores, partial(_draw, share=share), *pieces)


class Sampler:
    """Draws about `size` rows in all, or every row if that is infinite."""

    def __init__(self, size: float) -> None:
        self.size = size
        self._rarity: list[Any] = []

    def resized(self, size: float) -> Sampler:
        """Another for the same rows, with which it shares the work of finding the rare ones."""
        other = Sampler(size)
        other._rarity = self._rarity
        return other

    def sweep(
        self, objective: Objective, scores: PerPart, measure: Callable[..., Sums], *more: PerPart
    ) -> Sums:
        """The sum over all parts of `measure(part, targets, scores, draw, *pieces of more)`."""
        matrix = objective.matrix
        sample = partial(_sample_part, measure=measure, size=self.size, n_rows=matrix.shape[0])
        known = self._rarity or matrix.split(None)
        self._rarity[:], sums = matrix.sweep(sample, objective.targets, scores, known, *more)
        return sums
