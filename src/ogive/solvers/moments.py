"""Sums over rows, weighted by each class's curvature, from which a per-class Hessian is made."""

from typing import Any, NamedTuple

import numpy as np

from ogive.arrays import Array, to_numpy
from ogive.loss import softmax
from ogive.matrix.base import LocalMatrix
from ogive.matrix.products import dot, read
from ogive.solvers.objective import Targets
from ogive.solvers.sampling import Draw, row_curvatures

ROWS_PER_LEADING_DIRECTION = 25


class Moments(NamedTuple):
    """Each has a last axis for the classes, or is 0 where it is not needed."""

    totals: np.ndarray
    sums: np.ndarray
    squares: Array
    turned_squares: Array
    """The squares along each principal direction."""
    leading_grams: Array
    """Indexed [class, direction, direction], with a last direction of ones."""
    together: Array
    """The sum of p_k p_l for each pair of classes."""


def part_moments(
    part: LocalMatrix,
    targets: Targets,
    scores: Array,
    draw: Draw,
    *,
    centre: np.ndarray | None,
    basis: np.ndarray | None,
    n_leading: int,
    n_rows: int,
    dtype: Any,
) -> Moments:
    n_columns, n_classes = part.shape[1], scores.shape[1]
    curvatures = np.empty(scores.shape, dtype)
    for rows in part.score_blocks(n_classes):
        curvatures[rows] = to_numpy(row_curvatures(targets, scores, rows)) + 1e-25
    # Every class gets its share of the sample, however rare it is.
    index, counts = draw(curvatures @ (1 / curvatures.sum(axis=0)))
    exact = None
    if index is not None and basis is None:
        # Sampling error in the means would add up over the columns, and they cost only a product.
        exact = _exact_sums(part, curvatures, centre, dtype)
    if index is not None:
        curvatures = curvatures[index] * counts[:, None].astype(dtype)

    sums: Any = np.zeros((n_columns, n_classes))
    squares = turned_squares = leading_grams = together = np.float64(0)
    leading = np.ones((len(curvatures), n_leading + 1), dtype)
    for drawn, span in part.chosen_blocks(index):
        block, weights = read(part, drawn, dtype, centre), part.place(curvatures[span])
        sums += to_numpy(dot(block.T, weights))
        if basis is None or basis.shape[1] < n_columns:
            squares += to_numpy(dot((block**2).T, weights))
        if basis is not None:
            turned = block @ part.place(basis, dtype)
            turned_squares += to_numpy(dot((turned**2).T, weights))
            leading[span, :-1] = to_numpy(turned[:, :n_leading])
    if basis is not None:
        quota = ROWS_PER_LEADING_DIRECTION * n_leading * part.shape[0] / n_rows
        leading_grams = _class_grams(leading, curvatures, quota)
    if basis is not None and n_classes > 1:
        chosen = slice(None) if index is None else part.place(index)
        weights = counts if targets.weights is None else counts * to_numpy(targets.weights[chosen])
        chances = to_numpy(softmax(part.place(scores[chosen], np.float32))) + 1e-15
        chances *= np.sqrt(weights, dtype=np.float32)[..., None]
        together = (chances.T @ chances).astype(float)
    totals = curvatures.sum(axis=0, dtype=float)
    if exact:
        variances = np.maximum(squares - sums**2 / totals, 0) / totals
        totals, sums = exact
        squares = variances * totals + sums**2 / totals
    return Moments(totals, sums, squares, turned_squares, leading_grams, together)


def _exact_sums(
    part: LocalMatrix, curvatures: np.ndarray, centre: np.ndarray | None, dtype: Any
) -> tuple[np.ndarray, np.ndarray]:
    totals, sums = (
        curvatures.sum(axis=0, dtype=float),
        np.zeros((part.shape[1], curvatures.shape[1])),
    )
    for rows in part.blocks():
        sums += to_numpy(dot(part.rows(rows, dtype).T, part.place(curvatures[rows])))
    return totals, sums if centre is None else sums - np.outer(centre, totals)


def _class_grams(rows: np.ndarray, curvatures: np.ndarray, quota: float) -> Array:
    """Each class's Gram matrix, from about `quota` of the rows that matter to that class."""
    grams = np.empty((curvatures.shape[1], rows.shape[1], rows.shape[1]), rows.dtype)
    draws = np.random.default_rng(0).random(len(rows))
    for gram, weights in zip(grams, np.ascontiguousarray(curvatures.T), strict=True):
        # A row lighter than this is drawn by chance, and then counts for this much.
        unit = weights.sum() / max(quota, 1)
        chosen = np.flatnonzero(draws * unit < weights)
        weighted = rows[chosen] * np.sqrt(np.maximum(weights[chosen], unit))[:, None]
        np.dot(weighted.T, weighted, out=gram)
    return grams
