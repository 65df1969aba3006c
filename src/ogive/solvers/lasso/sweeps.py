"""The loops of coordinate descent on a quadratic model of the loss.

Weight j belongs to the output `lines[j]`, and its column is `values` from `spans[j, 0]` to
`spans[j, 1]`. Dense columns have no `rows`, and two classes have no `chances`. Arrays that belong
to rows have a line per output.
"""

import numpy as np

from ogive.arrays import Array
from ogive.matrix.compiled import kernel


@kernel
def describe(
    values: Array, rows: Array, spans: Array, lines: Array, drift: Array, curvatures: Array
) -> Array:
    """Each column's product with `drift`, and its sum and sum of squares under `curvatures`."""
    sums = np.empty((3, len(spans)))
    for j in range(len(spans)):
        first, last, k = spans[j, 0], spans[j, 1], np.uint64(lines[j])
        product = total = squares = drift.dtype.type(0)
        for i in range(last - first):
            value, row = values[first + i], i if rows is None else rows[first + i]
            product += value * drift[k, row]
            total += value * curvatures[k, row]
            squares += value * curvatures[k, row] * value
        sums[0, j], sums[1, j], sums[2, j] = product, total, squares
    return sums


@kernel
def from_later_classes(chances: Array, moves: Array) -> Array:
    """For each class, the sum of chances times moves over the classes after it.

    Taking a class's share from the total instead would lose the digits of a row that is sure of it.
    """
    sums = np.zeros(moves.shape)
    for k in range(len(moves) - 1, 0, -1):
        for i in range(moves.shape[1]):
            sums[k - 1, i] = sums[k, i] + chances[k, i] * moves[k, i]
    return sums


@kernel
def sweep(
    values: Array,
    rows: Array,
    spans: Array,
    lines: Array,
    order: Array,
    terms: Array,
    curvatures: Array,
    chances: Array,
    later: Array,
    l1: float,
    l2: float,
    parameters: Array,
    moves: Array,
) -> float:
    """Give each weight in `order`, and each intercept, its best value in turn. Returns the gain.

    `order` goes output by output. `terms` has a row for each parameter: its slope, its curvature
    and its column's mean. Columns are centred implicitly, as if the intercept followed every move,
    so that a sparse column still touches only its own rows.
    """
    n_outputs, n_rows = moves.shape
    # `pull` is the change so far in each row's residual, and `imbalance` the intercept's slope.
    pull, earlier = np.empty(n_rows, moves.dtype), np.zeros(0 if chances is None else n_rows)
    gain, position = 0.0, 0
    for k in range(n_outputs):
        curvature, intercept = curvatures[k], len(spans) + k
        imbalance, total = terms[intercept, 0], terms[intercept, 1]
        for i in range(n_rows):
            pull[i] = curvature[i] * moves[k, i]
            if chances is not None:  # What the other classes' scores gain, this one's chance loses.
                pull[i] -= chances[k, i] * (earlier[i] + later[k, i])
            imbalance += pull[i]
        freedom = terms[intercept, 2] / total  # Without an intercept, its column is all zeros.
        gain += freedom * imbalance**2 / 2

        while position < len(order) and lines[order[position]] == k:
            j, position = order[position], position + 1
            first, last, product = spans[j, 0], spans[j, 1], pull.dtype.type(0)
            for i in range(last - first):
                product += values[first + i] * pull[i if rows is None else rows[first + i]]
            old, spread, mean = parameters[j], terms[j, 1], terms[j, 2]
            slope = terms[j, 0] + product - mean * imbalance
            target = spread * old - slope
            new = np.sign(target) * max(abs(target) - l1, 0.0) / (spread + l2)
            if new == old:
                continue
            change, parameters[j] = new - old, new
            gain -= change * (slope + change * spread / 2 + l2 * (new + old) / 2)
            gain -= l1 * (abs(new) - abs(old))
            imbalance += change * mean * total
            step = pull.dtype.type(change)
            for i in range(last - first):
                row = i if rows is None else rows[first + i]
                pull[row] += step * values[first + i] * curvature[row]

        parameters[intercept] -= freedom * imbalance
        for i in range(n_rows):
            if chances is not None:
                pull[i] += chances[k, i] * (earlier[i] + later[k, i])
            moves[k, i] = pull[i] / curvature[i] - freedom * imbalance
            if chances is not None:
                earlier[i] += chances[k, i] * moves[k, i]
    return gain
