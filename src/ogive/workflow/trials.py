"""Cross-validating one set of features, and the choice that the best such trial makes."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ogive.features.protocol import Features
from ogive.loss import probabilities
from ogive.matrix import LocalMatrix, as_matrix
from ogive.network import Layer
from ogive.progress import Progress
from ogive.solvers import PenaltyChoice, Solution, choose_penalty, try_penalty
from ogive.workflow.dataset import Dataset, Sample
from ogive.workflow.fitting import FEATURE_BLUR, as_layer
from ogive.workflow.kinds import module_for
from ogive.workflow.options import Options
from ogive.workflow.scoring import score_matrix

NO_SIGNAL = "In cross-validation, no C did clearly better than guessing."
# One model often beats an equally good one by about this much summed log loss.
GAIN_BY_LUCK = 2.0
_MOST_CLASSES_TESTED = 10


@dataclass(frozen=True)
class Choice:
    """The options with the features and C settled.

    Attributes:
        path: The cross-validation that chose C, if any did.
        start: A solution near the one to come.
        tuning: For a table, what cross-validation taught about its features.
    """

    options: Options
    path: PenaltyChoice | None = None
    start: Solution | None = None
    tuning: Any = None
    notices: list[str] = field(default_factory=list)

    def fit_features(self, kind: str, values: Any) -> Features:
        return (self.tuning or module_for(kind)).fit_features(values, self.options)

    def hedged(
        self, layers: list[Layer], features: Any, dataset: Dataset, is_used: np.ndarray
    ) -> list[Layer]:
        if not (self.tuning and self.tuning.plain_share):
            return layers
        from ogive.workflow.table_hedging import hedge

        sample = dataset.sample(is_used, self.options.seed)
        return [hedge(layers[0], features, sample, self.tuning.plain_share)]


@dataclass(frozen=True)
class Trial:
    """Features and their matrix on the sample, with a C, its mean held-out loss and its fit."""

    options: Options
    features: Any
    matrix: LocalMatrix
    C: float
    loss: float
    solution: Solution
    path: PenaltyChoice | None = None

    def chances(self) -> np.ndarray:
        return probabilities(score_matrix([as_layer(self.solution)], self.matrix))

    def residuals(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """What the fit leaves unexplained, and its variance: a line for each common class."""
        count = 1 if sample.n_classes == 2 else _MOST_CLASSES_TESTED
        codes = np.argsort(-sample.class_shares)[:count]
        chances = self.chances().T[codes]
        return (sample.labels == codes[:, None]) - chances, chances * (1 - chances)

    def as_choice(self, sample: Sample) -> Choice:
        """With a notice if the best C does no better than guessing."""
        gain = (sample.guessing_loss - self.loss) * len(sample.held_out)
        notices = [NO_SIGNAL] if self.path and gain < GAIN_BY_LUCK else []
        return Choice(replace(self.options, C=self.C), self.path, self.solution, notices=notices)


def cross_validate(options: Options, features: Any, sample: Sample, progress: Progress) -> Trial:
    """At the C of `options`, or else at the best one."""
    matrix = as_matrix(features.transform(sample.values), features.scale)
    problem = matrix, sample.labels, sample.n_classes, sample.folds
    if options.C is None:
        path = choose_penalty(*problem, l1_ratio=options.l1_ratio, progress=progress)
        loss = float(path.losses.min())
        return Trial(options, features, matrix, float(path.C), loss, path.start, path)

    progress("Choosing the features", 0, None)
    tried = try_penalty(*problem, options.C, options.l1_ratio, FEATURE_BLUR)
    return Trial(options, features, matrix, options.C, float(tried.losses[0]), tried.start)
