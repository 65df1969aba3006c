"""Choosing the features and the penalty, and fitting the layers."""

import math
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Any

import numpy as np

from ogive.features.protocol import Features
from ogive.matrix import as_matrix
from ogive.network import Layer
from ogive.network.training import train_network
from ogive.progress import Progress
from ogive.solvers import PenaltyChoice, Solution, choose_penalty, solve
from ogive.workflow.dataset import Sample
from ogive.workflow.options import Options


@dataclass(frozen=True)
class Fit:
    layers: list[Layer]
    solution: Solution | None = None
    loss_curve: list[float] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def choose(
    kind: ModuleType,
    candidates: list[str],
    sample: Sample,
    n_classes: int,
    options: Options,
    progress: Progress,
) -> tuple[Options, PenaltyChoice | None]:
    """Settle the features, among `candidates`, and C, by the lowest cross-validated log loss."""
    if not options.is_convex:
        return replace(options, features=candidates[0]), None
    if not sample.folds or (options.C is not None and len(candidates) == 1):
        return replace(options, features=candidates[0], C=options.C or 1.0), None
    trials: dict[str, PenaltyChoice] = {}
    widths = set()
    for name in candidates:
        features: Features = kind.fit_features(sample.values, replace(options, features=name))
        matrix = as_matrix(features.transform(sample.values), scale=features.scale)
        if matrix.shape[1] not in widths:  # without numbers to bend, curved is linear
            widths.add(matrix.shape[1])
            trials[name] = choose_penalty(
                matrix,
                sample.labels,
                n_classes,
                sample.folds,
                l1_ratio=options.l1_ratio,
                progress=progress,
            )
    best = min(trials, key=lambda name: min(trials[name].losses))
    if options.C is not None:
        return replace(options, features=best), None
    return replace(options, features=best, C=float(trials[best].C)), trials[best]


def fit_layers(
    matrix: Any,
    labels: np.ndarray,
    n_classes: int,
    is_used: np.ndarray,
    options: Options,
    start: Solution | None,
    progress: Progress,
) -> Fit:
    """Fit the rows marked in `is_used`. `start` is a nearby solution, taken if its shape fits."""
    weights = None if is_used.all() else is_used.astype(np.float32)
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
    if math.inf == options.C or (start is not None and start.coef.shape[1] != matrix.shape[1]):
        start = None
    solution = solve(
        matrix,
        labels,
        n_classes,
        weights=weights,
        C=options.C,
        l1_ratio=options.l1_ratio,
        start=start,
    )
    notices = []
    if solution.separable:
        notices.append(
            "The classes can be separated, so no finite optimum exists without a penalty, and "
            "the probabilities are overconfident. Leave out --C to have one chosen."
        )
    elif not solution.converged:
        notices.append(f"The fit stopped about {solution.gap:.1g} short of the optimum.")
    activation = "sigmoid" if n_classes == 2 else "softmax"
    return Fit([Layer(solution.coef.T, solution.intercept, activation)], solution, [], notices)
