"""A network is a list of layers, and the forward pass carries examples through them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ogive.arrays import Array
from ogive.errors import InputError
from ogive.loss import softmax
from ogive.network.activations import ACTIVATIONS


@dataclass(frozen=True, eq=False)
class Layer:
    """a = activation(inputs @ weights + bias), with weights (n_in, n_out) and bias (n_out,).

    A hidden layer's activation is a key of `ACTIVATIONS`. The last layer's is "sigmoid" (two
    classes, or several independent labels) or "softmax" (one class among several).
    """

    weights: np.ndarray
    bias: np.ndarray
    activation: str

    def __post_init__(self) -> None:
        for name in ("weights", "bias"):
            object.__setattr__(self, name, np.asarray(getattr(self, name)))
        if self.activation not in (names := [*ACTIVATIONS, "softmax"]):
            raise InputError(f"Unknown activation {self.activation!r}. Choose from {names}.")
        if self.weights.ndim != 2 or self.bias.shape != self.weights.shape[1:]:
            raise InputError(
                "A layer needs weights shaped (n_in, n_out) and a bias shaped (n_out,), "
                f"not {self.weights.shape} and {self.bias.shape}."
            )

    def scores(self, inputs: Array) -> Array:
        """z = inputs @ weights + bias, with a row per example."""
        return inputs @ self.weights + self.bias

    def activate(self, z: Array) -> Array:
        if self.activation == "softmax":
            return softmax(z)
        return ACTIVATIONS[self.activation].function(z)


def forward(layers: Sequence[Layer], X: Array) -> list[Array]:
    """The activations of every layer for the rows of X. The last are the probabilities."""
    activations = [as_inputs(layers, X)]
    for layer in layers:
        activations.append(layer.activate(layer.scores(activations[-1])))
    return activations[1:]


def output_scores(layers: Sequence[Layer], X: Array) -> Array:
    """The last layer's scores: log-odds keep the digits that probabilities near 0 or 1 lose."""
    *hidden, last = layers
    return last.scores(forward(hidden, X)[-1] if hidden else as_inputs(layers, X))


def as_inputs(layers: Sequence[Layer], X: Array) -> Array:
    """X as a dense or sparse array, once it and the layers are known to fit each other."""
    for number, (layer, following) in enumerate(pairwise(layers)):
        if layer.activation == "softmax":
            raise InputError("Only the last layer can be a softmax.")
        if len(layer.bias) != len(following.weights):
            raise InputError(
                f"Layer {number} gives {len(layer.bias)} activations, but the next takes "
                f"{len(following.weights)}. Weights are shaped (n_in, n_out)."
            )
    if not hasattr(X, "tocsr"):
        X = np.asarray(X)
    n_inputs = len(layers[0].weights)
    if X.ndim != 2 or X.shape[1] != n_inputs:
        hint = " Rows are examples: try X.T." if X.ndim == 2 and X.shape[0] == n_inputs else ""
        raise InputError(f"The first layer takes {n_inputs} columns, but X is {X.shape}.{hint}")
    return X
