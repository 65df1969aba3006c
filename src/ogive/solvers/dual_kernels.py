"""One sweep of dual coordinate ascent over sparse rows, for two classes and for many.

Row i holds dual probabilities q_i, and the weights are -sum(weight_i (q_i - y_i) x_i) / l2. A
visit moves q_i toward the model's own probabilities, allowing for how that move changes them.

Rows are centred implicitly. `sparse_part` holds the weights without the centre's share, and the
two rows of `running` hold what restores it: sum(weight_i (q_i - y_i)) / l2, and centre·sparse_part.
The columns of `facts` are a row's weight over l2, its squared norm about the centre, its product
with the centre, and the factor by which `running[0]` enters its score.
"""

import numpy as np

from ogive.arrays import Array
from ogive.matrix.compiled import kernel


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
    sparse_part: Array,
    running: Array,
    intercept: Array,
    gaps: Array,
) -> None:
    """`chances` and `logits` are those of the wrong class."""
    weights = sparse_part.reshape(-1)
    total, overlap = running[0, 0], running[1, 0]
    for row in order:
        first, last = np.uint64(starts[row]), np.uint64(starts[row + 1])
        score = intercept[0] - overlap + facts[row, 3] * total
        for entry in range(first, last):
            score += values[entry] * weights[np.uint64(columns[entry])]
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
        overlap -= change * facts[row, 2]
        for entry in range(first, last):
            weights[np.uint64(columns[entry])] -= change * values[entry]
    running[0, 0], running[1, 0] = total, overlap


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
    sparse_part: Array,
    running: Array,
    intercept: Array,
    gaps: Array,
) -> None:
    """`logits` are the logarithms of `chances`."""
    n_classes = len(intercept)
    scores, old, errors = np.empty(n_classes), np.empty(n_classes), np.empty(n_classes)
    for row in order:
        first, last = np.uint64(starts[row]), np.uint64(starts[row + 1])
        logit, chance = logits[row], chances[row]
        for k in range(n_classes):
            scores[k] = intercept[k] - running[1, k] + facts[row, 3] * running[0, k]
            old[k] = chance[k]
        for entry in range(first, last):
            value, weights = values[entry], sparse_part[np.uint64(columns[entry])]
            for k in range(n_classes):
                scores[k] += value * weights[k]

        stiffness, gap = facts[row, 0] * facts[row, 1], 0.0
        for attempt in range(20):
            # The chances must still add up to one, which sets a level common to all errors.
            level = freedom = 0.0
            for k in range(n_classes):
                errors[k] = scores[k] - logit[k] - stiffness * (chance[k] - old[k])
                share = chance[k] / (1 + stiffness * chance[k])
                level, freedom = level + share * errors[k], freedom + share
            largest = total = 0.0
            for k in range(n_classes):
                error, resistance = errors[k] - level / freedom, stiffness * (chance[k] + 1e-12)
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

        changes = errors
        for k in range(n_classes):
            changes[k] = (chance[k] - old[k]) * facts[row, 0]
            running[0, k] += changes[k]
            running[1, k] -= changes[k] * facts[row, 2]
        for entry in range(first, last):
            value, weights = values[entry], sparse_part[np.uint64(columns[entry])]
            for k in range(n_classes):
                weights[k] -= value * changes[k]
