"""A cheap first answer for tall data: the optimum of a sixteenth of its rows."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ogive.arrays import to_numpy
from ogive.matrix import as_matrix
from ogive.matrix.base import LocalMatrix, Sums
from ogive.matrix.products import stack_rows
from ogive.solvers.costs import pass_cost
from ogive.solvers.objective import Objective
from ogive.solvers.passes import Targets

_ROWS_PER_COLUMN = 15
_MOST_VALUES = 2e7


def _draw(
    part: LocalMatrix, targets: Targets, *, chances: np.ndarray, dtype: Any
) -> tuple[None, Sums]:
    chance = chances[to_numpy(targets.labels).astype(np.intp)]
    if targets.weights is not None:
        chance *= to_numpy(targets.weights)
    draws = np.random.default_rng(len(chance) + 1).random(len(chance), np.float32)
    index = np.flatnonzero(draws < chance)
    weights = part.place(1 / np.minimum(chance[index], 1))
    chosen = part.place(index)
    if targets.weights is not None:
        weights *= targets.weights[chosen]
    offsets = [] if targets.offset is None else [targets.offset[chosen]]
    return None, ([part.rows(index, dtype)], [targets.labels[chosen]], [weights], offsets)


def subsample(objective: Objective) -> Objective | None:
    """The same objective on a weighted sample of rows, or None if the data is not tall enough.

    Every class gets an equal share of the sample, so that rare ones are kept whole.
    """
    n_rows, n_columns = objective.matrix.shape
    density = objective.matrix.density + 1e-15
    fewest = max(_ROWS_PER_COLUMN * n_columns * (objective.n_outputs / density) ** 0.5, 1000)
    most = _MOST_VALUES * n_rows / max(objective.matrix.n_values, 1)
    most = min(most, n_rows / (10 * objective.matrix.expansion))
    # A start from more rows than this saves no pass over the rest.
    enough = max(300 * n_columns, 30_000)
    size = max(min(n_rows / 16, most, enough), fewest)
    if size > most or pass_cost(objective) < 4e-4:
        return None
    chances = size / (len(objective.class_totals) * objective.class_totals + 1e-300)
    dtype = np.float32 if objective.suits_float32 else objective.matrix.dtype
    draw = partial(_draw, chances=chances, dtype=dtype)
    _, pieces = objective.matrix.sweep(draw, objective.targets)
    rows, *columns = (stack_rows(piece) if piece else None for piece in pieces)
    sample = objective.on(as_matrix(rows), Targets(*columns))
    return replace(sample, dtype=np.float32) if objective.suits_float32 else sample
