"""The loops of dual coordinate ascent over sparse rows, for two classes and for many.

Row i holds dual probabilities q_i, and the weights are -sum(weight_i (q_i - y_i) x_i) / l2. A
visit moves q_i toward the model's own probabilities, allowing for how that move changes them.

`table` has a row per column of X: its weights, and last the `stretch` by which a sweep exaggerates
their changes. Rows are centred implicitly: a sweep leaves out the centre's share of the changes,
and returns their total. The columns of `facts` are a row's weight over l2, its squared norm about
the centre, its product with the centre, and the factor by which that total enters its score.
"""

import numpy as np

from ogive.arrays import Array
from ogive.matrix.compiled import kernel


@kernel
def measure_rows(values: Array, columns: Array, starts: Array, factors: Array) -> Array:
    """Each row's squares times the first column of `factors`, and its values times the second."""
    sums = np.empty((len(starts) - 1, 2))
    for row in range(len(sums)):
        squares = product = 0.0
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            value, column = np.float64(values[entry]), np.uint64(columns[entry])
            squares += value * value * factors[column, 0]
            product += value * factors[column, 1]
        sums[row, 0], sums[row, 1] = squares, product
    return sums


@kernel
def sweep_binary(
    values: Array,
    columns: Array,
    starts: Array,
    order: Array,
    facts: Array,
    labels: Array,
    logits: Array,
    chances: Array,
    gaps: Array,
    table: Array,
    level: Array,
) -> Array:
    """`chances` and `logits` are those of the wrong class."""
    cells, total, base = table.reshape(-1), 0.0, level[0]
    for row in order:
        first, last = np.uint64(starts[row]), np.uint64(starts[row + 1])
        score = base + facts[row, 3] * total
        for entry in range(first, last):
            score += values[entry] * cells[np.uint64(2 * columns[entry])]
        sign, stiffness = 1.0 - 2.0 * labels[row], facts[row, 0] * facts[row, 1]
        logit, old = logits[row, 0], chances[row, 0]
        chance, distance = old, sign * score - logit
        for _ in range(20):
            error = sign * score - logit - stiffness * (chance - old)
            resistance = stiffness * (chance * (1 - chance) + 1e-12)
            step = error / (1 + resistance)
            if abs(step) > 0.5 and step * logit < 0:
                # Toward the middle the chance grows exponentially, and Newton would overshoot.
                step = np.sign(step) * min(abs(step), np.log1p(abs(error) / resistance))
            logit += step
            chance = 1 / (1 + np.exp(-logit))
            if abs(step) < 0.5:
                break
        logits[row, 0], chances[row, 0] = logit, chance
        gaps[row] = facts[row, 0] * abs((chance - old) * distance) * (1 + resistance) / 2
        change = sign * (chance - old) * facts[row, 0]
        total += change
        base += change * facts[row, 2]
        for entry in range(first, last):
            cell = np.uint64(2 * columns[entry])
            cells[cell] -= table.dtype.type(change * values[entry]) * cells[cell + np.uint64(1)]
    return np.full(1, total)


@kernel
def sweep_softmax(
    values: Array,
    columns: Array,
    starts: Array,
    order: Array,
    facts: Array,
    labels: Array,
    logits: Array,
    chances: Array,
    gaps: Array,
    table: Array,
    level: Array,
) -> Array:
    """`logits` are the logarithms of `chances`."""
    n_classes, bases, totals = len(level), level.copy(), np.zeros(len(level))
    old, errors = np.empty(n_classes), np.empty(n_classes)
    scores, changes = np.empty(n_classes, table.dtype), np.empty(n_classes, table.dtype)
    for row in order:
        first, last = np.uint64(starts[row]), np.uint64(starts[row + 1])
        logit, chance = logits[row], chances[row]
        for k in range(n_classes):
            scores[k] = bases[k] + facts[row, 3] * totals[k]
            old[k] = chance[k]
        for entry in range(first, last):
            value, column = table.dtype.type(values[entry]), np.uint64(columns[entry])
            for k in range(n_classes):
                scores[k] += value * table[column, k]

        stiffness, gap = facts[row, 0] * facts[row, 1], 0.0
        for attempt in range(20):
            # The chances must still add up to one, which sets a level common to all errors.
            common = freedom = 0.0
            for k in range(n_classes):
                errors[k] = scores[k] - logit[k] - stiffness * (chance[k] - old[k])
                share = chance[k] / (1 + stiffness * chance[k])
                common, freedom = common + share * errors[k], freedom + share
            largest = total = 0.0
            for k in range(n_classes):
                error, resistance = errors[k] - common / freedom, stiffness * (chance[k] + 1e-12)
                step = error / (1 + resistance)
                if step > 0.5:
                    step = min(step, np.log1p(error / resistance))
                logit[k] += step
                grown = np.exp(logit[k])
                if attempt == 0:
                    gap += abs((grown - chance[k]) * error) * (1 + resistance)
                largest = max(largest, abs(step) * min(1.0, 10 * stiffness * max(grown, chance[k])))
                chance[k], total = grown, total + grown
            log_total = np.log(total)
            for k in range(n_classes):
                logit[k], chance[k] = logit[k] - log_total, chance[k] / total
            if largest < 0.3:
                break
        gaps[row] = facts[row, 0] * gap / 2

        for k in range(n_classes):
            changes[k] = (chance[k] - old[k]) * facts[row, 0]
            totals[k] += changes[k]
            bases[k] += changes[k] * facts[row, 2]
        for entry in range(first, last):
            column = np.uint64(columns[entry])
            value = table.dtype.type(values[entry]) * table[column, n_classes]
            for k in range(n_classes):
                table[column, k] -= value * changes[k]
    return totals
