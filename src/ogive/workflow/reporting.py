"""Gathering what the report page shows from a model and its evaluation."""

import numpy as np

from ogive.report.evidence import Evidence, Mistake
from ogive.report.page import in_frame, render_page
from ogive.report.results import Results
from ogive.workflow import pictures
from ogive.workflow.evaluation import Evaluation
from ogive.workflow.metrics import decide
from ogive.workflow.model import Model

MOST_MISTAKES = 12


def report_page(model: Model, results: Results, evaluation: Evaluation | None) -> str:
    weights = pictures.weight_pictures(model) if model.kind == "pictures" else None
    if evaluation is None or results["test"] is None:
        return render_page(results, Evidence(weights=weights))
    mistakes = _mistakes(model, evaluation, results["test"].get("threshold"))
    return render_page(
        results, Evidence(evaluation.labels, evaluation.probabilities, mistakes, weights)
    )


def notebook_view(model: Model) -> str:
    return in_frame(report_page(model, model.results, model.evaluation))


def _mistakes(model: Model, evaluation: Evaluation, threshold: float | None) -> list[Mistake]:
    if model.kind != "pictures" or evaluation.sources is None:
        return []
    predicted = decide(evaluation.probabilities, threshold)
    confidence = evaluation.probabilities[np.arange(len(predicted)), predicted]
    wrong = np.flatnonzero(predicted != evaluation.labels)
    worst = wrong[np.argsort(-confidence[wrong], kind="stable")[:MOST_MISTAKES]]
    sources = [evaluation.sources[row] for row in worst]
    thumbnails = pictures.gallery(model, evaluation.data, sources)
    return [
        Mistake(
            source,
            true_class=model.classes[evaluation.labels[row]],
            predicted_class=model.classes[predicted[row]],
            confidence=float(confidence[row]),
            thumbnail=thumbnail,
        )
        for row, source, thumbnail in zip(worst, sources, thumbnails, strict=True)
    ]
