"""The rows that stand in for all the rest when a Hessian is estimated.

A row is drawn in proportion to its curvature and counts for one over its chance, so the estimate
is unbiased. A row that carries much of one column by itself is all but certain to be drawn, or a
rare column's curvature would be guessed from nothing.
"""

from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array, to_numpy
from ogive.matrix.base import LocalMatrix
from ogive.matrix.products import few_rows
from ogive.solvers.objective import Targets

CURVATURE_FLOOR = 0.01
"""A badly misjudged row has almost no curvature, and would invite an enormous step."""

_ROWS_PER_COLUMN = 100


def floored_curvature(residual: Array) -> Array:
    """p (1 - p), but no less than a small share of the residual."""
    size = abs(residual)
    return size * (1 - size).clip(CURVATURE_FLOOR, None)


def row_curvatures(targets: Targets, scores: Array, rows: slice = slice(None)) -> Array:
    """The weighted curvature of each score in `rows`."""
    curvatures = floored_curvature(targets.loss(scores[rows], rows)[1])
    return curvatures if targets.weights is None else curvatures * targets.weights[rows, None]


def rarity(part: LocalMatrix) -> np.ndarray | float:
    """Each row's largest squared z-score, among columns that a small sample shows to be lumpy."""
    n_rows = part.shape[0]
    if part.is_sparse:
        return _sparse_rarity(part)
    probe = to_numpy(few_rows(part, min(max(n_rows // 32, 64), 512)))
    mean = probe.mean(axis=0)
    squares = (probe - mean) ** 2
    lumpy = np.flatnonzero(squares.max(axis=0, initial=0) >= 0.5 * squares.sum(axis=0))
    if not len(lumpy):
        return 0.0
    is_flat = (probe[:, lumpy] == probe[:1, lumpy]).all(axis=0)
    middle = part.place(np.where(is_flat, probe[0, lumpy], mean[lumpy]), part.dtype)
    spread = np.sqrt(squares[:, lumpy].mean(axis=0))
    scale, columns = part.place(1 / np.maximum(spread, 1e-15), part.dtype), part.place(lumpy)
    largest = np.empty(n_rows)
    for rows in part.blocks():
        scores = abs((part.rows(rows)[:, columns] - middle) * scale)
        largest[rows] = to_numpy(scores).max(axis=1)
    return np.minimum(largest, 1e15) ** 2


def _sparse_rarity(part: LocalMatrix) -> np.ndarray:
    pieces = []
    for rows in part.blocks():
        squares = part.rows(rows)
        squares.data = squares.data**2
        mean_squares = np.ones(squares.shape[0]) @ squares / max(squares.shape[0], 1)
        # A row's own values stand in for the largest of them, at the cost of a few more rows.
        counts = np.maximum(np.diff(squares.indptr), 1)
        pieces.append(squares @ (1 / (mean_squares + 1e-300)) / np.sqrt(counts))
    return np.concatenate(pieces)


@dataclass(frozen=True)
class Sampler:
    size: float
    """About how many rows to draw from the whole matrix. Infinity takes every row."""
    n_rows: int

    def survey(self, part: LocalMatrix, known: np.ndarray | float | None) -> Array:
        """The part's `rarity`, which is measured once and then handed back in as `known`."""
        if known is None and self.size < np.inf and part.shape[0]:
            return rarity(part)
        return known

    def draw(self, importance: np.ndarray, rarity: Array) -> tuple[np.ndarray | None, Array]:
        """The rows drawn (None for all), and how many rows each one stands for."""
        total = importance.sum()
        if self.size == np.inf or not total > 0:
            return None, 1.0
        share = (self.size + _ROWS_PER_COLUMN * rarity) / self.n_rows
        chance = importance * (share * (len(importance) / total))
        draws = np.random.default_rng(len(chance)).random(len(chance), np.float32)
        index = np.flatnonzero(draws < chance)
        return index, 1 / np.minimum(chance[index], 1)
