"""Fitting the layers: to the optimum where there is one, and otherwise by descent."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ogive.network import Layer
from ogive.network.training import train_network
from ogive.progress import Progress
from ogive.solvers import Solution, solve
from ogive.workflow.dataset import Dataset
from ogive.workflow.options import Options

# Features are float32. With no penalty, what that leaves between a total and its parts, or between
# a number and its curve, would be fitted with huge weights.
FEATURE_BLUR = 1e-6


@dataclass(frozen=True)
class Fit:
    layers: list[Layer]
    solution: Solution | None = None
    loss_curve: list[float] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def fit_layers(
    dataset: Dataset,
    matrix: Any,
    is_used: np.ndarray,
    options: Options,
    start: Solution | None,
    progress: Progress,
) -> Fit:
    """Fit the rows marked in `is_used`. `start` is a nearby solution, taken if its shape fits."""
    labels, n_classes = dataset.place(dataset.labels.codes), len(dataset.labels.names)
    weights = None if is_used.all() else dataset.place(is_used.astype(np.float32))
    if not options.is_convex:
        network = train_network(
            matrix,
            labels,
            n_classes,
            weights=weights,
            hidden=options.hidden,
            activation=options.activations,
            solver=options.solver,
            learning_rate=options.learning_rate,
            epochs=options.epochs,
            batch_size=options.batch_size,
            C=options.C,
            seed=options.seed,
            progress=progress,
        )
        return Fit(network.layers, loss_curve=[float(cost) for cost in network.loss_curve])

    assert options.C is not None
    progress("Fitting", 0, None)
    if math.isinf(options.C) or (start is not None and start.coef.shape[1] != matrix.shape[1]):
        start = None
    solution = solve(
        matrix,
        labels,
        n_classes,
        weights=weights,
        C=options.C,
        l1_ratio=options.l1_ratio,
        start=start,
        blur=FEATURE_BLUR,
    )
    notices = []
    if solution.separable:
        notices.append(
            "The classes can be separated, so no finite optimum exists without a penalty, and "
            "the probabilities are overconfident. Leave out --C to have one chosen."
        )
    elif not solution.converged:
        notices.append(f"The fit stopped about {solution.gap:.1g} short of the optimum.")
    return Fit([as_layer(solution)], solution, notices=notices)


def as_layer(solution: Solution) -> Layer:
    activation = "sigmoid" if len(solution.intercept) == 1 else "softmax"
    return Layer(solution.coef.T, solution.intercept, activation)
