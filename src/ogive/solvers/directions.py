"""The principal directions of the columns, with each row weighted by its curvature."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import eigh

from ogive.arrays import Array, to_numpy
from ogive.matrix.base import LocalMatrix, PerPart, Sums
from ogive.matrix.products import few_rows, part_gram, stack_rows
from ogive.solvers.objective import Objective, Targets, refuse_values
from ogive.solvers.sampling import Draw, Sampler, row_curvatures

# Eigenvalues this far below the largest are rounding error in float32.
_SINGLE_RANGE = 1e-6


@dataclass(frozen=True)
class Directions:
    scale: np.ndarray
    """Brings every column to about unit curvature."""
    basis: np.ndarray
    """Orthonormal directions among the scaled columns, the widest first, times `scale`."""
    has_outliers: bool = False
    """Whether a few rows, far beyond the usual ones, make up some column's curvature."""

    @property
    def dtype(self) -> Any:
        return self.basis.dtype.type

    def turn(self, values: np.ndarray) -> np.ndarray:
        return self.basis.T @ values.astype(self.dtype)

    def turn_back(self, values: np.ndarray) -> np.ndarray:
        return self.basis @ values.astype(self.dtype)


def _mean_curvatures(part: LocalMatrix, targets: Targets, scores: Array) -> np.ndarray:
    blocks = part.score_blocks(scores.shape[1])
    return np.concatenate([to_numpy(row_curvatures(targets, scores, b).mean(1)) for b in blocks])


def _sampled_gram(
    part: LocalMatrix, targets: Targets, scores: Array, draw: Draw, *, centre: Array, dtype: Any
) -> Sums:
    curvatures = _mean_curvatures(part, targets, scores)
    index, counts = draw(curvatures)
    weights = curvatures if index is None else curvatures[index] * counts
    return (part_gram(part, index, weights, centre, dtype),)


def _spaced_rows(part: LocalMatrix, targets: Targets, scores: Array, *, share: float) -> Any:
    """Rows at even steps along the running total of curvature, and how much each stands for."""
    running = _mean_curvatures(part, targets, scores).cumsum()
    count = int(share * len(running)) + 1
    step = running[-1] / count
    index, repeats = np.unique(
        running.searchsorted((np.arange(count) + 0.5) * step), return_counts=True
    )
    return None, ([to_numpy(part.rows(index))], [step * repeats])


def _usual_sizes(objective: Objective) -> np.ndarray:
    """A size that most of each column's values are under, from a few rows. At least 1."""
    _, (probes,) = objective.matrix.sweep(lambda part: (None, ([few_rows(part, 16)],)))
    sizes = abs(stack_rows(probes))
    sizes = sizes.toarray() if objective.matrix.is_sparse else to_numpy(sizes)
    return np.maximum(np.sort(sizes, axis=0)[-1 - len(sizes) // 8], 1)


def _scale(variances: np.ndarray, l2: float) -> np.ndarray:
    curvatures = variances + l2
    return np.where(curvatures > 1e-290, curvatures, 1.0) ** -0.5


def _all_directions(objective: Objective, scores: PerPart, dtype: Any) -> Directions:
    n_columns = objective.matrix.shape[1]
    measure = partial(_sampled_gram, centre=objective.centre, dtype=dtype)
    (gram,) = Sampler(max(8 * n_columns, 4000)).sweep(objective, scores, measure)
    if np.isfinite(gram.trace()):
        covariance = gram[:-1, :-1] - np.outer(gram[-1, :-1], gram[-1, :-1] / gram[-1, -1])
        scale = _scale(covariance.diagonal().clip(0), objective.l2).astype(dtype)
        covariance.flat[:: n_columns + 1] += objective.l2
        values, vectors = eigh(covariance * scale * scale[:, None], driver="evd", overwrite_a=True)
        if dtype is np.float64 or values[0] > _SINGLE_RANGE * values[-1]:
            spread = np.sqrt(gram.diagonal()[:-1] / gram[-1, -1])
            has_outliers = bool((spread > 1e3 * _usual_sizes(objective)).any())
            return Directions(scale, vectors[:, ::-1] * scale[:, None], has_outliers)
    if dtype is np.float64:
        refuse_values(objective.matrix)
    return _all_directions(objective, scores, np.float64)


def _leading_directions(objective: Objective, scores: PerPart, count: int) -> Directions:
    """From the Gram matrix of a few rows, where that of the columns is too large."""
    measure = partial(_spaced_rows, share=2 * count / objective.matrix.shape[0])
    _, (blocks, pieces) = objective.matrix.sweep(measure, objective.targets, scores)
    rows, weights = np.concatenate(blocks), np.concatenate(pieces)
    rows -= weights @ rows / weights.sum()
    rows *= np.sqrt(weights)[:, None]
    variances = np.einsum("ij,ij->j", rows, rows, dtype=float)
    # A column that is flat in so few rows is more likely rare than small.
    scale = _scale(np.where(variances > 0, variances, np.median(variances)), objective.l2)
    rows = (rows * scale).astype(np.float32)
    values, vectors = eigh(rows @ rows.T, driver="evd", overwrite_a=True)
    kept = np.flatnonzero(values > 1e-5 * values[-1])[::-1][:count]
    vectors = rows.T @ (vectors[:, kept] / np.sqrt(values[kept]))
    return Directions(scale, (vectors * scale[:, None]).astype(np.float32))


def principal_directions(objective: Objective, scores: PerPart, count: int) -> Directions:
    """Up to `count` directions."""
    if count < objective.matrix.shape[1]:
        return _leading_directions(objective, scores, count)
    dtype = np.float64 if objective.matrix.is_sparse else np.float32
    return _all_directions(objective, scores, dtype)
