"""All of a network's weights and biases in one flat array."""

from collections.abc import Sequence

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

    def copy(self) -> Parameters:
        return Parameters(self.layers, self.values.dtype)

    def __reduce__(self) -> tuple:
        # Pickling the views themselves would cut them loose from `values`.
        return Parameters, (self.layers, self.values.dtype)
