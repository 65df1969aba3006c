"""The weights that training starts from. Chance makes a layer's units differ from each other."""

from itertools import pairwise

import numpy as np

from ogive.errors import InputError
from ogive.network.layers import Layer
from ogive.network.settings import Settings

# Training keeps about eight numbers per weight, so this many would take tens of gigabytes.
_MOST_WEIGHTS = 1_000_000_000


def starting_layers(
    n_inputs: int, n_outputs: int, output: str, settings: Settings, rng: np.random.RandomState
) -> list[Layer]:
    """Uniform weights and biases, drawn in scikit-learn's order: a seed starts both alike."""
    shapes = list(pairwise([n_inputs, *settings.hidden, n_outputs]))
    if (count := sum(n_in * n_out for n_in, n_out in shapes)) > _MOST_WEIGHTS:
        raise InputError(
            f"The network is too large: {count:,} weights, and the limit is {_MOST_WEIGHTS:,}."
        )
    layers = []
    for depth, activation in enumerate([*settings.activations, output]):
        n_in, n_out = shapes[depth]
        bound = np.sqrt(3 * _variance(n_in, n_out, depth, settings))
        rows = rng.uniform(-bound, bound, (n_in + 1, n_out))
        layers.append(Layer(rows[:-1], rows[-1], activation))
    return layers


def _variance(n_in: int, n_out: int, depth: int, settings: Settings) -> float:
    if settings.method == "gd" and not settings.hidden:
        return 0  # The textbook's start: a lone layer has no units to tell apart.
    if not settings.standardise:
        # Glorot and Bengio (2010), with scikit-learn's factor for sigmoids.
        return (2 / 3 if set(settings.activations) == {"sigmoid"} else 2) / (n_in + n_out)
    if depth == len(settings.hidden):
        return 1 / n_in
    # Standardised inputs give scores of size 1 (He et al., 2015), where the activations bend.
    # The sigmoid bends further out, and a hidden layer passes on about half of its signal.
    return (9 if settings.activations[depth] == "sigmoid" else 2 if depth else 1) / n_in
