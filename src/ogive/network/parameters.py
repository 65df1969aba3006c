"""All of a network's weights and biases in one flat array, and the values that they start from."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ogive.network.backpropagation import Gradients
from ogive.network.layers import Layer


class Parameters:
    """A copy of some layers, as views of one array that an optimiser updates in a single sweep."""

    def __init__(self, layers: Sequence[Layer], dtype: np.dtype) -> None:
        parts = [part.ravel() for layer in layers for part in (layer.weights, layer.bias)]
        self.values = np.concatenate(parts, dtype=dtype)
        self._shapes = [layer.weights.shape for layer in layers]
        self.layers = [
            Layer(weights, bias, layer.activation)
            for layer, (weights, bias) in zip(layers, self.split(self.values), strict=True)
        ]

    def split(self, flat: np.ndarray) -> Gradients:
        """Each layer's (weights, bias), as views of an array laid out like `values`."""
        pairs = []
        for n_in, n_out in self._shapes:
            rows, flat = flat[: (n_in + 1) * n_out].reshape(-1, n_out), flat[(n_in + 1) * n_out :]
            pairs.append((rows[:-1], rows[-1]))
        return pairs

    def copy(self) -> "Parameters":
        return Parameters(self.layers, self.values.dtype)

    def __reduce__(self) -> tuple:
        # Pickling the views themselves would cut them loose from `values`.
        return Parameters, (self.layers, self.values.dtype)


def random_layers(
    sizes: Sequence[int], activations: Sequence[str], rng: np.random.RandomState
) -> list[Layer]:
    """Uniform weights, as wide as keeps the signal's size from layer to layer (Glorot and Bengio).

    They are drawn as scikit-learn draws them, so that a seed starts both from the same network.
    """
    spread = 2 if set(activations[:-1]) == {"sigmoid"} else 6
    layers = []
    for (n_in, n_out), activation in zip(pairwise(sizes), activations, strict=True):
        bound = np.sqrt(spread / (n_in + n_out))
        rows = rng.uniform(-bound, bound, (n_in + 1, n_out))
        layers.append(Layer(rows[:-1], rows[-1], activation))
    return layers
