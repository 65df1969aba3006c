"""From a matrix and labels to a trained network."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.arrays import is_tensor, to_numpy
from ogive.errors import InputError
from ogive.matrix import LocalMatrix, as_matrix
from ogive.network.examples import Examples
from ogive.network.layers import Layer
from ogive.network.parameters import Parameters, random_layers
from ogive.network.scaling import measure_scaling
from ogive.network.settings import Settings, choose_settings, hidden_activations
from ogive.network.trainer import Trainer
from ogive.progress import Progress, silent


@dataclass(frozen=True)
class TrainedNetwork:
    layers: list[Layer]
    loss_curve: list[float]
    validation_loss_curve: list[float]


def train_network(
    X: Any,
    labels: np.ndarray,
    n_classes: int,
    *,
    hidden: Sequence[int] = (),
    activation: str | Sequence[str] = "relu",
    solver: str = "auto",
    learning_rate: float | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    C: float | None = None,
    weights: np.ndarray | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> TrainedNetwork:
    """Minimise C * sum(weight * log loss) + |W|² / 2 for labels numbered from 0.

    None leaves a choice to the solver. "auto" stops by itself; the others run all the `epochs`.
    """
    given = {"learning_rate": learning_rate, "epochs": epochs, "batch_size": batch_size, "C": C}
    for name, value in given.items():
        if value is not None and not value > 0:
            raise InputError(f"The {name.replace('_', ' ')} must be above 0, not {value}.")
    examples = as_examples(X, labels, n_classes, weights)
    # Plain descent is for following published figures to their last digit.
    dtype = np.float64 if solver == "gd" else None
    tol = -math.inf if epochs and solver != "auto" else None
    settings = choose_settings(
        solver, (len(examples), examples.matrix.shape[1]), dtype=dtype, tol=tol, **given
    )
    rng = np.random.RandomState(np.random.MT19937(seed))
    trainer = new_trainer(examples, n_classes, hidden, activation, settings, rng)
    trainer.train(examples, settings, progress)
    return TrainedNetwork(trainer.layers, trainer.history.cost, trainer.history.validation_loss)


def as_examples(
    X: Any, labels: np.ndarray, n_classes: int, weights: np.ndarray | None = None
) -> Examples:
    """`labels` holds a class number per row, or a 0 or 1 per row and class."""
    matrix = as_matrix(to_numpy(X) if is_tensor(X) else X)
    if not isinstance(matrix, LocalMatrix):
        raise InputError("Networks do not train on Dask. Give an array, or a numpy.memmap.")
    targets = labels[:, None] if labels.ndim == 1 and n_classes == 2 else labels
    rows = np.arange(len(labels)) if weights is None else np.flatnonzero(weights)
    return Examples(matrix, targets, weights, rows, np.dtype(matrix.dtype))


def new_trainer(
    examples: Examples,
    n_classes: int,
    hidden: Sequence[int],
    activation: str | Sequence[str],
    settings: Settings,
    rng: np.random.RandomState,
) -> Trainer:
    """An untrained network that fits these examples."""
    targets = examples.targets
    n_outputs, last = (n_classes, "softmax") if targets.ndim == 1 else (targets.shape[1], "sigmoid")
    activations = [*hidden_activations(activation, hidden), last]
    layers = random_layers(
        [examples.matrix.shape[1], *map(int, hidden), n_outputs], activations, rng
    )
    if settings.method == "gd" and not hidden:
        # A lone layer has no twin units that chance must tell apart.
        layers[0].weights[:] = layers[0].bias[:] = 0

    scaling = None
    if settings.standardise:
        scaling = measure_scaling(examples.matrix, examples.weights)
        # Nothing would ever correct a random weight on a constant column.
        layers[0].weights[scaling.constant] = 0
    return Trainer(Parameters(layers, np.dtype(settings.dtype or examples.dtype)), scaling, rng)
