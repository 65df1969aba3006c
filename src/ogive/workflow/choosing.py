"""Choosing the features and the penalty by cross-validation."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ogive.features.protocol import Features
from ogive.loss import log_probabilities
from ogive.matrix import as_matrix
from ogive.progress import Progress
from ogive.solvers import PenaltyChoice, Solution, choose_penalty, solve
from ogive.workflow.dataset import Sample
from ogive.workflow.fitting import as_layer
from ogive.workflow.kinds import module_for
from ogive.workflow.options import Options
from ogive.workflow.scoring import score_matrix

# One model often beats an equally good one by about this much summed log loss.
_GAIN_BY_LUCK = 2.0
# A small table can look separable for want of its few hard cases, and overconfidence costs far
# more than caution. So each tenfold of C above 1 has to gain this much summed log loss.
_TOLL_PER_DECADE = 6.0
# With more rows than this, cross-validation is seldom far wrong.
_MOST_ROWS_HEDGED = 5000
_NO_SIGNAL = "In cross-validation, no C did clearly better than guessing."


@dataclass(frozen=True)
class Choice:
    """The options with the features and C settled.

    Attributes:
        path: The cross-validation that chose C, if any did.
        start: A solution near the one to come.
        tuning: For a table, what that cross-validation taught about its features.
        plain_share: For a small table, how much the plain linear model counts in the result.
    """

    options: Options
    path: PenaltyChoice | None = None
    start: Solution | None = None
    tuning: Any = None
    plain_share: float = 0.0
    notices: list[str] = field(default_factory=list)

    def fit_features(self, kind: str, values: Any) -> Features:
        return (self.tuning or module_for(kind)).fit_features(values, self.options)


@dataclass(frozen=True)
class Trial:
    """One set of features, cross-validated on the sample: its best C, with the loss and the fit."""

    options: Options
    features: Any
    X: Any
    path: PenaltyChoice
    C: float
    loss: float
    solution: Solution


def choose(kind: str, sample: Sample, options: Options, progress: Progress) -> Choice:
    """Settle the features and C by the lowest cross-validated log loss."""
    choice = _best_choice(kind, sample, options, progress)
    if len(_feature_names(kind, options)) == 1:
        return choice
    from ogive.workflow.table_tuning import with_limits

    return replace(choice, tuning=with_limits(choice.tuning, sample.values))


def _best_choice(kind: str, sample: Sample, options: Options, progress: Progress) -> Choice:
    candidates = [replace(options, features=name) for name in _feature_names(kind, options)]
    if not options.is_convex:
        return Choice(candidates[0])
    plain = replace(candidates[0], C=options.C or 1.0)
    if not sample.folds or (options.C is not None and len(candidates) == 1):
        return Choice(plain)

    fitted = {each: module_for(kind).fit_features(sample.values, each) for each in candidates}
    if len(fitted) > 1 and not fitted[candidates[1]].encoding.bends:
        del fitted[candidates[1]]
    if options.C is not None:
        progress("Choosing the features", 0, None)
        losses = {each: _held_out_loss(each, features, sample) for each, features in fitted.items()}
        return Choice(min(losses, key=losses.__getitem__))

    trials = [_try(kind, each, features, sample, progress) for each, features in fitted.items()]
    if kind != "tables":
        return _checked(kind, trials[0], sample, plain)

    from ogive.workflow import table_hedging, table_tuning

    is_open = len(candidates) > 1
    if is_open and (crossed := table_tuning.add_products(trials[-1], sample)):
        trials.append(_try(kind, trials[-1].options, crossed, sample, progress))
    best = min(trials, key=lambda trial: trial.loss)
    tuning, start = table_tuning.tune(best)
    choice = replace(_checked(kind, best, sample, plain), start=start, tuning=tuning)
    if not is_open or options.l1_ratio or len(sample.labels) > _MOST_ROWS_HEDGED:
        return choice
    lead = _held_out_loss(plain, trials[0].features, sample) - best.loss * len(sample.held_out)
    return replace(choice, plain_share=table_hedging.plain_share(lead))


def _feature_names(kind: str, options: Options) -> list[str]:
    """The candidates, simplest first."""
    if options.features != "auto":
        return [options.features]
    if options.degree is not None:
        return ["polynomial"]
    return ["linear", "curved"] if kind == "tables" else ["linear"]


def _try(kind: str, options: Options, features: Any, sample: Sample, progress: Progress) -> Trial:
    X = features.transform(sample.values)
    problem = as_matrix(X, scale=features.scale), sample.labels, sample.n_classes
    path = choose_penalty(*problem, sample.folds, l1_ratio=options.l1_ratio, progress=progress)
    C, losses, solution = float(path.C), path.losses, path.start
    if kind == "tables":
        losses = losses + _TOLL_PER_DECADE * np.log10(path.Cs).clip(0) / len(sample.held_out)
        if (cautious := float(path.Cs[losses.argmin()])) != C:
            C, solution = cautious, solve(*problem, C=cautious, l1_ratio=options.l1_ratio)
    return Trial(options, features, X, path, C, float(losses.min()), solution)


def _held_out_loss(options: Options, features: Features, sample: Sample) -> float:
    assert options.C is not None
    matrix = as_matrix(features.transform(sample.values), scale=features.scale)
    labels, total, solution = sample.labels, 0.0, None
    for training, held_out in sample.folds:
        solution = solve(
            matrix,
            labels,
            sample.n_classes,
            weights=np.bincount(training, minlength=len(labels)).astype(float),
            C=options.C,
            l1_ratio=options.l1_ratio,
            start=solution if math.isfinite(options.C) else None,
        )
        scores = score_matrix([as_layer(solution)], matrix)[held_out]
        total -= log_probabilities(scores)[np.arange(len(held_out)), labels[held_out]].sum()
    return total


def _checked(kind: str, best: Trial, sample: Sample, plain: Options) -> Choice:
    """The best trial as a choice, with a notice if it does no better than guessing."""
    shares = np.bincount(sample.labels) / len(sample.labels)
    guessing_loss = -shares @ np.log(shares)
    scores = best.path.held_out_scores[sample.held_out]
    if kind == "pictures" and best.loss > 0.95 * guessing_loss and _only_guesses(scores, shares):
        # How many pictures each class has is an accident of collecting, and nothing to predict by.
        return Choice(plain, notices=[f"{_NO_SIGNAL} C is 1, so do not trust the probabilities."])
    is_luck = (guessing_loss - best.loss) * len(scores) < _GAIN_BY_LUCK
    notices = [_NO_SIGNAL] if is_luck else []
    return Choice(replace(best.options, C=best.C), best.path, best.solution, notices=notices)


def _only_guesses(scores: np.ndarray, shares: np.ndarray) -> bool:
    """Whether the commonest answer takes over a third of the other classes' share as well."""
    answers = np.bincount(log_probabilities(scores).argmax(axis=1)) / len(scores)
    return bool(1 - answers.max() < 2 / 3 * (1 - shares.max()))
