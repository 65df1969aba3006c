"""Running a model on labelled examples."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive import loss
from ogive.progress import Progress, silent
from ogive.readers.examples import Skipped
from ogive.report.results import Metrics, Results
from ogive.workflow.classes import match
from ogive.workflow.kinds import name_of
from ogive.workflow.metrics import check_threshold, measure
from ogive.workflow.options import Options
from ogive.workflow.scoring import scored_blocks

if TYPE_CHECKING:
    from ogive.workflow.model import Model


@dataclass(frozen=True)
class Evaluation:
    """How a model did on each example of `data`. Labels are positions in the model's classes."""

    data: Any
    labels: np.ndarray
    scores: np.ndarray
    metrics: Metrics
    sources: list[str] | None = None
    fingerprints: np.ndarray | None = None
    skipped: list[Skipped] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @property
    def probabilities(self) -> np.ndarray:
        return loss.probabilities(self.scores)

    def results(self, model: Model, command: str = "") -> Results:
        return Results(
            data=name_of(self.data),
            command=command,
            kind=model.kind,
            features=model.features.name,
            model=model.results["model"],
            classes=model.classes,
            test=self.metrics,
            effects=model.results.get("effects", []),
            skipped=[entry._asdict() for entry in self.skipped],
            notices=self.notices,
        )


def evaluate(
    model: Model,
    data: Any,
    options: Options,
    threshold: float | None = None,
    progress: Progress = silent,
) -> Evaluation:
    check_threshold(threshold, model.classes)
    labels, scores, fingerprints = [], [], []
    sources: list[str] = []
    skipped: list[Skipped] = []
    notices: list[str] = []
    for block, block_scores in scored_blocks(model, data, options, progress, notices, True):
        assert block.labels is not None
        labels.append(block.labels)
        scores.append(block_scores)
        sources += block.sources or []
        skipped += block.skipped
        if block.fingerprints is not None:
            fingerprints.append(block.fingerprints)
    codes, matches = match(labels, model.classes, name_of(data))
    all_scores = np.concatenate(scores)
    return Evaluation(
        data,
        codes,
        all_scores,
        measure(all_scores, codes, model.classes, threshold),
        sources or None,
        np.concatenate(fingerprints) if fingerprints else None,
        skipped,
        notices + matches,
    )
