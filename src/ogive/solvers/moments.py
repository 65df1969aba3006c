"""Sums over rows, weighted by each class's curvature, from which a per-class Hessian is made.

Each result has a last axis for the classes, unless it says otherwise.
"""

from typing import Any, NamedTuple

import numpy as np

from ogive.arrays import Array, namespace, to_numpy
from ogive.loss import softmax
from ogive.matrix.base import LocalMatrix, Sums
from ogive.matrix.products import dot, read, squared
from ogive.solvers.passes import Targets
from ogive.solvers.sampling import Draw, part_curvatures

_ROWS_PER_LEADING_DIRECTION = 25


def _sample(part: LocalMatrix, curvatures: Array, draw: Draw) -> tuple[Any, Array, Array]:
    """The rows drawn, what each counts for, and their curvatures times that.

    Every class gets its share of the sample, however rare it is.
    """
    index, counts = draw(to_numpy(curvatures @ (1 / curvatures.sum(0))))
    if index is None:
        return None, counts, curvatures
    drawn = curvatures[part.place(index)]
    drawn *= part.place(counts[:, None])
    return index, counts, drawn


def _totals(curvatures: Array) -> np.ndarray:
    return to_numpy(curvatures.sum(0, dtype=float))


def column_moments(
    part: LocalMatrix, targets: Targets, scores: Array, draw: Draw, *, centre: Array, dtype: Any
) -> Sums:
    """The total curvature, and each column's sum and sum of squares."""
    curvatures = part_curvatures(part, targets, scores, dtype)
    index, _, weights = _sample(part, curvatures, draw)
    sums: Any = np.zeros((part.shape[1], scores.shape[1]))
    squares = np.zeros_like(sums)
    for drawn, span in part.chosen_blocks(index):
        block, block_weights = read(part, drawn, dtype, centre), weights[span]
        sums += to_numpy(dot(block.T, block_weights))
        squares += to_numpy(dot(squared(block).T, block_weights))
    totals = _totals(weights)
    if index is None:
        return totals, sums, squares

    # Sampling error in the means would add up over the columns. Means that are no larger than
    # that error are taken as zero, and others are worth a pass over every row.
    variances = np.maximum(squares - sums**2 / totals, 0) / (totals + 1e-300)
    errors = variances * _totals(part.place(weights, np.float64) ** 2)
    is_centred = np.mean(sums**2 / (errors + 1e-300)) < 1.3
    totals, sums = _totals(curvatures), 0 * sums
    for rows in [] if is_centred else part.blocks():
        sums += to_numpy(dot(part.rows(rows, dtype).T, curvatures[rows]))
    if centre is not None and not is_centred:
        sums -= np.outer(centre, totals)
    return totals, sums, variances * totals + sums**2 / totals


def _beside_ones(part: LocalMatrix, n_rows: int, n_columns: int, dtype: Any) -> Array:
    """Columns to be filled, and a last one of ones."""
    rows = part.empty((n_rows, n_columns + 1), dtype)
    rows[:, -1] = 1
    return rows


def turned_rows(part: LocalMatrix, *, centre: Array, basis: np.ndarray) -> tuple[Array, Sums]:
    """Every row along the directions in `basis`, and a last one of ones."""
    turned = _beside_ones(part, part.shape[0], basis.shape[1], basis.dtype)
    for rows in part.blocks():
        turned[rows, :-1] = read(part, rows, basis.dtype, centre) @ part.place(basis)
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
    turned: Array | None,
    *,
    centre: Array,
    basis: np.ndarray,
    n_leading: int,
    n_rows: int,
) -> PrincipalMoments:
    """`turned` is the result of `turned_rows`, where that is kept because every row is drawn."""
    dtype, placed_basis = basis.dtype, part.place(basis)
    index, counts, weights = _sample(part, part_curvatures(part, targets, scores, dtype), draw)
    sums, squares = np.zeros((2, part.shape[1], scores.shape[1]))
    is_whole = basis.shape[1] == part.shape[1]
    rows = _beside_ones(part, len(weights), n_leading, dtype) if turned is None else turned
    for drawn, span in part.chosen_blocks(index):
        block = read(part, drawn, dtype, centre)
        sums += to_numpy(dot(block.T, weights[span]))
        if is_whole:
            block = block @ placed_basis
            rows[span, :-1] = block[:, :n_leading]
        elif turned is None:
            rows[span, :-1] = block @ placed_basis[:, :n_leading]
        squares += to_numpy(dot(squared(block).T, weights[span]))
    quota = _ROWS_PER_LEADING_DIRECTION * n_leading * part.shape[0] / n_rows
    grams = _class_grams(part, rows, weights, quota)

    chosen = slice(None) if index is None else part.place(index)
    if targets.weights is not None:
        counts = counts * to_numpy(targets.weights[chosen])
    chances = softmax(part.place(scores[chosen], np.float32)) + 1e-15
    chances *= part.place(np.sqrt(counts, dtype=np.float32)[..., None])
    together = to_numpy(chances.T @ chances).astype(float)
    return PrincipalMoments(_totals(weights), sums, squares, grams, together)


def _class_grams(part: LocalMatrix, rows: Array, curvatures: Array, quota: float) -> np.ndarray:
    """Each class's Gram matrix, from about `quota` of the rows that matter to that class."""
    xp, grams = namespace(rows), []
    draws = part.place(np.random.default_rng(0).random(len(rows)))
    for weights in curvatures.T.reshape(-1).reshape(curvatures.shape[1], len(rows)):
        # A row lighter than this is drawn by chance, and then counts for this much.
        unit = weights.sum() / max(quota, 1)
        (chosen,) = xp.nonzero(draws * unit < weights)
        weighted = rows[chosen]
        weighted *= xp.sqrt(xp.maximum(weights[chosen], unit))[:, None]
        grams.append(dot(weighted.T, weighted))
    return to_numpy(xp.stack(grams))
