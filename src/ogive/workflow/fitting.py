"""Choosing the features and the penalty, and fitting the layers."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ogive.matrix import as_matrix
from ogive.network import Layer
from ogive.network.training import train_network
from ogive.progress import Progress
from ogive.solvers import PenaltyChoice, Solution, choose_penalty, solve
from ogive.workflow.dataset import Dataset, Sample
from ogive.workflow.kinds import module_for
from ogive.workflow.options import Options

# The best of many penalties gains up to about this much summed log loss on random labels.
_GAIN_BY_LUCK = 3.0


@dataclass(frozen=True)
class Fit:
    layers: list[Layer]
    solution: Solution | None = None
    loss_curve: list[float] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Choice:
    """The options with the features and C settled, and the path that C was chosen on, if any."""

    options: Options
    path: PenaltyChoice | None = None
    notices: list[str] = field(default_factory=list)


def choose(kind: str, sample: Sample, options: Options, progress: Progress) -> Choice:
    """Settle the features and C by the lowest cross-validated log loss."""
    candidates = _candidate_features(kind, options)
    plain = replace(options, features=candidates[0])
    if not options.is_convex:
        return Choice(plain)
    plain = replace(plain, C=options.C or 1.0)
    if not sample.folds or (options.C is not None and len(candidates) == 1):
        return Choice(plain)

    counts = np.bincount(sample.labels)
    paths: dict[str, PenaltyChoice] = {}
    widths = set()
    for name in candidates:
        features = module_for(kind).fit_features(sample.values, replace(options, features=name))
        matrix = as_matrix(features.transform(sample.values), scale=features.scale)
        if matrix.shape[1] not in widths:  # without numbers to bend, curved is linear
            widths.add(matrix.shape[1])
            paths[name] = choose_penalty(
                matrix,
                sample.labels,
                len(counts),
                sample.folds,
                l1_ratio=options.l1_ratio,
                progress=progress,
            )
    best = min(paths, key=lambda name: paths[name].losses.min())
    if options.C is not None:
        return Choice(replace(options, features=best))
    chosen = replace(options, features=best, C=float(paths[best].C))
    guessing_loss = -counts @ np.log(counts / counts.sum())
    if guessing_loss - paths[best].losses.min() * counts.sum() > _GAIN_BY_LUCK:
        return Choice(chosen, paths[best])
    notice = "In cross-validation, no C did clearly better than guessing."
    if kind != "pictures":
        return Choice(chosen, paths[best], [notice])
    # That C would predict only the classes' shares, which here are an accident of collecting.
    return Choice(plain, notices=[f"{notice} C is 1, and the probabilities are not to be trusted."])


def _candidate_features(kind: str, options: Options) -> list[str]:
    if options.features != "auto":
        return [options.features]
    if options.degree is not None:
        return ["polynomial"]
    return ["linear", "curved"] if kind == "tables" else ["linear"]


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
