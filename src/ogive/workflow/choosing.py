"""Choosing the features and the penalty by cross-validation."""

from dataclasses import replace

import numpy as np

from ogive.loss import log_probabilities
from ogive.progress import Progress
from ogive.workflow.dataset import Sample
from ogive.workflow.kinds import module_for
from ogive.workflow.options import Options
from ogive.workflow.trials import NO_SIGNAL, Choice, Trial, cross_validate


def choose(kind: str, sample: Sample, options: Options, progress: Progress) -> Choice:
    """Settle the features and C by the lowest cross-validated log loss."""
    is_open = kind == "tables" and options.features == "auto" and options.degree is None
    if options.features == "auto":
        options = replace(options, features="linear" if options.degree is None else "polynomial")
    plain = Choice(replace(options, C=options.C or 1.0) if options.is_convex else options)
    needs_trials = options.is_convex and sample.folds and (is_open or options.C is None)
    if kind == "tables":
        from ogive.workflow import table_choosing

        choice = plain
        if needs_trials:
            choice = table_choosing.choose(sample, options, is_open, progress)
        return table_choosing.with_limits(choice, sample) if is_open else choice
    if not needs_trials:
        return plain

    features = module_for(kind).fit_features(sample.values, options)
    trial = cross_validate(options, features, sample, progress)
    if kind == "pictures" and _only_guesses(trial, sample):
        # How many pictures each class has is an accident of collecting, and nothing to predict by.
        return replace(plain, notices=[f"{NO_SIGNAL} C is 1, so do not trust the probabilities."])
    return trial.as_choice(sample)


def _only_guesses(trial: Trial, sample: Sample) -> bool:
    """Whether it gains little, and one answer takes over a third of the other classes' share."""
    assert trial.path is not None
    scores = trial.path.held_out_scores[sample.held_out]
    answers = np.bincount(log_probabilities(scores).argmax(axis=1)) / len(scores)
    is_lopsided = 1 - answers.max() < 2 / 3 * (1 - sample.class_shares.max())
    return bool(is_lopsided and trial.loss > 0.95 * sample.guessing_loss)
