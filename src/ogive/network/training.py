"""From a matrix and labels to a trained network."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.arrays import is_tensor, to_numpy
from ogive.errors import InputError
from ogive.matrix import LocalMatrix, as_matrix
from ogive.network.batches import LabelledRows
from ogive.network.layers import Layer
from ogive.network.parameters import Parameters
from ogive.network.scaling import measure_scaling
from ogive.network.settings import Settings, choose_settings
from ogive.network.starting import starting_layers
from ogive.network.trainer import Trainer
from ogive.progress import Progress, silent


@dataclass(frozen=True)
class TrainedNetwork:
    layers: list[Layer]
    loss_curve: list[float]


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
    examples = as_examples(X, labels, n_classes, weights)
    # Plain descent is for following published figures to their last digit.
    dtype = np.float64 if solver == "gd" else None
    tol = -math.inf if epochs and solver != "auto" else None
    settings = choose_settings(solver, examples, hidden, activation, dtype=dtype, tol=tol, **given)
    rng = np.random.RandomState(np.random.MT19937(seed))
    trainer = new_trainer(examples, n_classes, settings, rng)
    trainer.train(examples, settings, progress)
    return TrainedNetwork(trainer.layers, trainer.history.cost)


def local_matrix(X: Any) -> LocalMatrix:
    matrix = as_matrix(to_numpy(X) if is_tensor(X) else X)
    if not isinstance(matrix, LocalMatrix):
        raise InputError("Networks do not run on Dask. Give an array, or a numpy.memmap.")
    return matrix


def as_examples(
    X: Any, labels: np.ndarray, n_classes: int, weights: np.ndarray | None = None
) -> LabelledRows:
    """`labels` holds a class number per row, or a 0 or 1 per row and class."""
    matrix = local_matrix(X)
    targets = labels[:, None] if labels.ndim == 1 and n_classes == 2 else labels
    rows = np.arange(len(labels)) if weights is None else np.flatnonzero(weights)
    if not len(rows):
        raise InputError("Every row has a weight of zero, so there is nothing to train on.")
    return LabelledRows(matrix, targets, weights, rows, np.dtype(matrix.dtype))


def new_trainer(
    examples: LabelledRows, n_classes: int, settings: Settings, rng: np.random.RandomState
) -> Trainer:
    """An untrained network that fits these examples."""
    targets = examples.targets
    n_outputs, last = (n_classes, "softmax") if targets.ndim == 1 else (targets.shape[1], "sigmoid")
    layers = starting_layers(examples.matrix.shape[1], n_outputs, last, settings, rng)
    scaling = None
    if settings.standardise:
        scaling = measure_scaling(examples.matrix, examples.weights)
        # Nothing would ever correct a random weight on a constant column.
        layers[0].weights[scaling.constant] = 0
    return Trainer(Parameters(layers, np.dtype(settings.dtype or examples.dtype)), scaling, rng)
