"""How wrong the last layer is. Each loss gives its values and its slope dL/dz in the scores z.

Targets are class numbers (n,) under a softmax, and zeros and ones (n, n_outputs) under sigmoids.
"""

from collections.abc import Callable

import numpy as np

from ogive.arrays import Array
from ogive.loss import sigmoid_loss, softmax_loss
from ogive.network.layers import Layer

Loss = Callable[[Layer, Array, Array], tuple[Array, Array]]


def log_loss(last: Layer, z: Array, targets: Array) -> tuple[Array, Array]:
    """The cross-entropy -log p(right answer). Its slope is simply p - y."""
    if last.activation == "softmax":
        # NumPy sums across a few columns much faster when each column is contiguous.
        return softmax_loss(np.asfortranarray(z) if z.shape[1] < 32 else z, targets)
    return sigmoid_loss(z, targets)


def squared_error(last: Layer, z: Array, targets: Array) -> tuple[Array, Array]:
    """(p - y)²."""
    p = last.activate(z)
    error = _error(p, targets)
    return error * error, _slope_in_scores(last, p, 2 * error)


def absolute_error(last: Layer, z: Array, targets: Array) -> tuple[Array, Array]:
    """|p - y|."""
    p = last.activate(z)
    error = _error(p, targets)
    return abs(error), _slope_in_scores(last, p, np.sign(error))


LOSSES: dict[str, Loss] = {
    loss.__name__: loss for loss in (log_loss, squared_error, absolute_error)
}


def _error(p: Array, targets: Array) -> Array:
    return p - (targets if targets.ndim == 2 else targets[:, None] == np.arange(p.shape[1]))


def _slope_in_scores(last: Layer, p: Array, slope_in_p: Array) -> Array:
    """The chain rule through the output. It vanishes as p nears 0 or 1, even on the wrong side."""
    if last.activation == "softmax":
        return p * (slope_in_p - (p * slope_in_p).sum(axis=1, keepdims=True))
    return p * (1 - p) * slope_in_p
