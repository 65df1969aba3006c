"""The functions that bend a layer's scores z into its activations a, each with its slope da/dz."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.loss import sigmoid

# The constants of GELU's tanh form (Hendrycks and Gimpel, 2016).
GELU_SCALE = math.sqrt(2 / math.pi)
GELU_CUBIC = 0.044715


class Activation(NamedTuple):
    function: Callable[[Array], Array]
    slope: Callable[[Array, Array], Array]
    """Takes z and a, since most slopes are cheapest in terms of a."""


def _gelu_gate(z: Array) -> Array:
    """Very nearly the probability that a standard normal number is below z."""
    return 0.5 + 0.5 * np.tanh(z * (GELU_SCALE + GELU_SCALE * GELU_CUBIC * z * z))


def _gelu_slope(z: Array, a: Array) -> Array:
    gate = _gelu_gate(z)
    return gate + a * (1 - gate) * (2 * GELU_SCALE + 6 * GELU_SCALE * GELU_CUBIC * z * z)


ACTIVATIONS = {
    "relu": Activation(lambda z: z.clip(0, np.inf), lambda z, a: z > 0),
    "tanh": Activation(np.tanh, lambda z, a: 1 - a * a),
    "sigmoid": Activation(sigmoid, lambda z, a: a * (1 - a)),
    "gelu": Activation(lambda z: z * _gelu_gate(z), _gelu_slope),
    "identity": Activation(lambda z: z, lambda z, a: 1),
}
