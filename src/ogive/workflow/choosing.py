"""Choosing the features and the penalty by cross-validation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ogive.loss import log_probabilities
from ogive.matrix import as_matrix
from ogive.progress import Progress
from ogive.solvers import PenaltyChoice, choose_penalty, solve
from ogive.workflow.dataset import Sample
from ogive.workflow.fitting import as_layer
from ogive.workflow.kinds import module_for
from ogive.workflow.options import Options
from ogive.workflow.scoring import score_matrix

# One model often beats an equally good one by about this much summed log loss.
_GAIN_BY_LUCK = 2.0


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

    matrices = _matrices(kind, candidates, sample, options)
    if options.C is not None:
        progress("Choosing the features", 0, None)
        losses = {
            name: _held_out_loss(X, sample, options.C, options.l1_ratio) for name, X in matrices
        }
        return Choice(replace(options, features=_best(losses)))

    labels, folds = sample.labels, sample.folds
    counts = np.bincount(labels)
    paths = {
        name: choose_penalty(
            X, labels, len(counts), folds, l1_ratio=options.l1_ratio, progress=progress
        )
        for name, X in matrices
    }
    losses = {name: path.losses.min() * len(labels) for name, path in paths.items()}
    best = _best(losses)
    guessing_loss = -counts @ np.log(counts / len(labels))
    notice = "In cross-validation, no C did clearly better than guessing."
    if (
        kind == "pictures"
        and losses[best] > 0.95 * guessing_loss
        and _only_guesses(paths[best], counts)
    ):
        # How many pictures each class has is an accident of collecting, and nothing to predict by.
        return Choice(plain, notices=[f"{notice} C is 1, so do not trust the probabilities."])
    notices = [notice] if losses[best] > guessing_loss - _GAIN_BY_LUCK else []
    return Choice(replace(options, features=best, C=float(paths[best].C)), paths[best], notices)


def _only_guesses(path: PenaltyChoice, counts: np.ndarray) -> bool:
    """Whether the commonest answer takes over a third of the other classes' share as well."""
    answers = np.bincount(log_probabilities(path.held_out_scores).argmax(axis=1))
    return counts.sum() - answers.max() < 2 / 3 * (counts.sum() - counts.max())


def _best(summed_losses: dict[str, float]) -> str:
    """The first candidate, which is the simplest, unless another beats it by more than luck."""
    first, lowest = next(iter(summed_losses)), min(summed_losses, key=summed_losses.__getitem__)
    return lowest if summed_losses[first] - summed_losses[lowest] > _GAIN_BY_LUCK else first


def _matrices(
    kind: str, candidates: list[str], sample: Sample, options: Options
) -> Iterator[tuple[str, Any]]:
    """The sample under each candidate's features, one at a time."""
    width = None
    for name in candidates:
        features = module_for(kind).fit_features(sample.values, replace(options, features=name))
        matrix = as_matrix(features.transform(sample.values), scale=features.scale)
        if matrix.shape[1] != width:  # without numbers to bend, curved is linear
            yield name, matrix
        width = matrix.shape[1]


def _held_out_loss(matrix: Any, sample: Sample, C: float, l1_ratio: float) -> float:
    total, solution, n_classes = 0.0, None, int(sample.labels.max()) + 1
    for training, held_out in sample.folds:
        weights = np.bincount(training, minlength=len(sample.labels)).astype(float)
        start = solution if math.isfinite(C) else None
        solution = solve(
            matrix, sample.labels, n_classes, weights=weights, C=C, l1_ratio=l1_ratio, start=start
        )
        scores = score_matrix([as_layer(solution)], matrix)[held_out]
        total -= log_probabilities(scores)[np.arange(len(held_out)), sample.labels[held_out]].sum()
    return total


def _candidate_features(kind: str, options: Options) -> list[str]:
    if options.features != "auto":
        return [options.features]
    if options.degree is not None:
        return ["polynomial"]
    return ["linear", "curved"] if kind == "tables" else ["linear"]
