"""Sums over rows, weighted by each class's curvature, from which a per-class Hessian is made.

Each result has a last axis for the classes, unless it says otherwise.
"""

from typing import Any, NamedTuple

import numpy as np

from ogive.arrays import Array, to_numpy
from ogive.loss import softmax
from ogive.matrix.base import LocalMatrix, Sums
from ogive.matrix.products import dot, read, squared
from ogive.solvers.passes import Targets
from ogive.solvers.sampling import Draw, part_curvatures

_ROWS_PER_LEADING_DIRECTION = 25


def _sample(curvatures: np.ndarray, draw: Draw) -> tuple[Any, Array, np.ndarray]:
    """The rows drawn, what each counts for, and their curvatures times that.

    Every class gets its share of the sample, however rare it is.
    """
    index, counts = draw(curvatures @ (1 / curvatures.sum(axis=0)))
    if index is None:
        return None, counts, curvatures
    return index, counts, curvatures[index] * counts[:, None].astype(curvatures.dtype)


def column_moments(
    part: LocalMatrix, targets: Targets, scores: Array, draw: Draw, *, centre: Array, dtype: Any
) -> Sums:
    """The total curvature, and each column's sum and sum of squares."""
    curvatures = part_curvatures(part, targets, scores, dtype)
    index, _, weights = _sample(curvatures, draw)
    sums: Any = np.zeros((part.shape[1], scores.shape[1]))
    squares = np.zeros_like(sums)
    for drawn, span in part.chosen_blocks(index):
        block, block_weights = read(part, drawn, dtype, centre), part.place(weights[span])
        sums += to_numpy(dot(block.T, block_weights))
        squares += to_numpy(dot(squared(block).T, block_weights))
    totals = weights.sum(axis=0, dtype=float)
    if index is None:
        return totals, sums, squares

    # Sampling error in the means would add up over the columns. Means that are no larger than
    # that error are taken as zero, and others are worth a pass over every row.
    variances = np.maximum(squares - sums**2 / totals, 0) / (totals + 1e-300)
    errors = variances * np.square(weights, dtype=float).sum(axis=0)
    is_centred = np.mean(sums**2 / (errors + 1e-300)) < 1.3
    totals, sums = curvatures.sum(axis=0, dtype=float), 0 * sums
    for rows in [] if is_centred else part.blocks():
        sums += to_numpy(dot(part.rows(rows, dtype).T, part.place(curvatures[rows])))
    if centre is not None and not is_centred:
        sums -= np.outer(centre, totals)
    return totals, sums, variances * totals + sums**2 / totals


def turned_rows(part: LocalMatrix, *, centre: Array, basis: np.ndarray) -> tuple[Array, Sums]:
    """Every row along the directions in `basis`, and a last one of ones."""
    turned = np.ones((part.shape[0], basis.shape[1] + 1), basis.dtype)
    for rows in part.blocks():
        turned[rows, :-1] = to_numpy(read(part, rows, basis.dtype, centre) @ part.place(basis))
    return turned, (0,)


class PrincipalMoments(NamedTuple):
    totals: np.ndarray
    sums: np.ndarray
    squares: np.ndarray
    """Along each direction if the basis holds them all, and otherwise along each column."""
    grams: np.ndarray
    """Indexed [class, direction, direction], over the leading ones and a last one of ones."""
    together: np.ndarray
    """The sum of p_k p_l for each pair of classes."""


def principal_moments(
    part: LocalMatrix,
    targets: Targets,
    scores: Array,
    draw: Draw,
    turned: np.ndarray | None,
    *,
    centre: Array,
    basis: np.ndarray,
    n_leading: int,
    n_rows: int,
) -> PrincipalMoments:
    """`turned` is the result of `turned_rows`, where that is kept because every row is drawn."""
    index, counts, weights = _sample(part_curvatures(part, targets, scores, basis.dtype), draw)
    sums, squares = np.zeros((2, part.shape[1], scores.shape[1]))
    is_whole = basis.shape[1] == part.shape[1]
    rows = np.ones((len(weights), n_leading + 1), basis.dtype) if turned is None else turned
    for drawn, span in part.chosen_blocks(index):
        block, block_weights = read(part, drawn, basis.dtype, centre), part.place(weights[span])
        sums += to_numpy(dot(block.T, block_weights))
        if is_whole:
            block = block @ part.place(basis)
            rows[span, :-1] = to_numpy(block[:, :n_leading])
        elif turned is None:
            rows[span, :-1] = to_numpy(block @ part.place(basis[:, :n_leading]))
        squares += to_numpy(dot(squared(block).T, block_weights))
    quota = _ROWS_PER_LEADING_DIRECTION * n_leading * part.shape[0] / n_rows
    grams = _class_grams(rows, weights, quota)

    chosen = slice(None) if index is None else part.place(index)
    if targets.weights is not None:
        counts = counts * to_numpy(targets.weights[chosen])
    chances = to_numpy(softmax(part.place(scores[chosen], np.float32))) + 1e-15
    chances *= np.sqrt(counts, dtype=np.float32)[..., None]
    together = (chances.T @ chances).astype(float)
    return PrincipalMoments(weights.sum(axis=0, dtype=float), sums, squares, grams, together)


def _class_grams(rows: np.ndarray, curvatures: np.ndarray, quota: float) -> Array:
    """Each class's Gram matrix, from about `quota` of the rows that matter to that class."""
    grams = np.empty((curvatures.shape[1], rows.shape[1], rows.shape[1]), rows.dtype)
    draws = np.random.default_rng(0).random(len(rows))
    for gram, weights in zip(grams, np.ascontiguousarray(curvatures.T), strict=True):
        # A row lighter than this is drawn by chance, and then counts for this much.
        unit = weights.sum() / max(quota, 1)
        chosen = np.flatnonzero(draws * unit < weights)
        weighted = rows[chosen]
        weighted *= np.sqrt(np.maximum(weights[chosen], unit))[:, None]
        np.dot(weighted.T, weighted, out=gram)
    return grams
