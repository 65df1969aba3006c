"""The weights that training starts from. Chance makes a layer's units differ from each other."""

from itertools import pairwise

import numpy as np

from ogive.network.layers import Layer
from ogive.network.settings import Settings


def starting_layers(
    n_inputs: int, n_outputs: int, output: str, settings: Settings, rng: np.random.RandomState
) -> list[Layer]:
    """Uniform weights and biases, drawn in scikit-learn's order: a seed starts both alike."""
    shapes = pairwise([n_inputs, *settings.hidden, n_outputs])
    layers = []
    for depth, activation in enumerate([*settings.activations, output]):
        n_in, n_out = next(shapes)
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
        return 0.01 / n_in  # Nearly equal probabilities, with no noise to unlearn.
    # Standardised inputs give scores of size 1 (He et al., 2015), where the activations bend.
    # The sigmoid bends further out, and a hidden layer passes on about half of its signal.
    return (9 if settings.activations[depth] == "sigmoid" else 2 if depth else 1) / n_in
