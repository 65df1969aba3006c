"""The sigmoid and the softmax, with their cross-entropy loss and its residual.

Scores have a row per example and a column per output: one for two classes, else one per class.
The residual, probability minus target, is the loss's derivative with respect to the scores.
Every function keeps its input's precision and device.
"""

from ogive.arrays import Array, namespace


def _exp(exponents: Array) -> Array:
    """exp, held inside the range where it neither overflows nor turns subnormal, which is slow."""
    xp = namespace(exponents)
    limit = 600.0 if exponents.dtype == xp.float64 else 60.0
    clipped = exponents.clip(-limit, limit)
    return xp.exp(clipped, out=clipped)


def _log1p(values: Array) -> Array:
    """log(1 + x), with what the sum rounds away put back. NumPy's own can be far slower."""
    sums = 1 + values
    return namespace(values).log(sums) + (values - (sums - 1)) / sums


def sigmoid(scores: Array) -> Array:
    """1 / (1 + e^-z): the probability that has log-odds z."""
    return 1 / (1 + _exp(-scores))


def softmax(scores: Array) -> Array:
    """e^z / sum(e^z) along each row."""
    xp = namespace(scores)
    odds = _exp(scores - xp.max(scores, axis=1, keepdims=True))
    odds /= xp.sum(odds, axis=1, keepdims=True)
    return odds


def probabilities(scores: Array) -> Array:
    """A column per class, also when two classes share one column of scores."""
    if scores.shape[1] > 1:
        return softmax(scores)
    chances = sigmoid(namespace(scores).concat([-scores.T, scores.T]))
    return namespace(scores).stack([chances[0], chances[1]], axis=1)


def log_probabilities(scores: Array) -> Array:
    """The logarithm of `probabilities`, finite even where they round to zero."""
    xp = namespace(scores)
    if scores.shape[1] == 1:
        scores = xp.concat([xp.zeros_like(scores.T), scores.T]).T
    shifted = scores - xp.max(scores, axis=1, keepdims=True)
    return shifted - xp.log(xp.sum(_exp(shifted), axis=1, keepdims=True))


def sigmoid_loss(scores: Array, targets: Array) -> tuple[Array, Array]:
    """The loss -y log(p) - (1 - y) log(1 - p), and the residual p - y, of every score.

    `targets` holds 0 or 1 in the shape and precision of `scores`. Working with the odds of the
    wrong answer keeps the digits of a tiny loss, which 1 - p would round away.
    """
    xp = namespace(scores)
    sign = 1 - 2 * targets
    wrong_log_odds = sign * scores
    wrong_odds = _exp(wrong_log_odds)
    loss = xp.maximum(_log1p(wrong_odds), wrong_log_odds)
    return loss, sign * wrong_odds / (1 + wrong_odds)


def softmax_loss(scores: Array, labels: Array) -> tuple[Array, Array]:
    """The loss -log(p[label]) of every row, and the residual p - onehot(label) of every score."""
    xp, (n_rows, n_classes) = namespace(scores), scores.shape
    # Sums over a few classes are quick only class by class, and so is finding a label's place.
    by_class = scores.T.reshape(-1).reshape(n_classes, n_rows)
    right = xp.arange(n_rows, device=scores.device) + n_rows * xp.asarray(labels, dtype=xp.int64)
    shifted = by_class - xp.max(by_class, axis=0)
    odds = _exp(shifted)
    right_score, flat_odds = shifted.reshape(-1)[right], odds.reshape(-1)
    right_odds = flat_odds[right]
    flat_odds[right] = 0
    wrong_odds = odds.sum(0)
    # When the right class leads, its odds are exactly 1, and a tiny loss keeps its digits.
    loss = _log1p(wrong_odds + (right_odds - 1)) - right_score
    flat_odds[right] = -wrong_odds
    odds /= wrong_odds + right_odds
    return loss, odds.T
