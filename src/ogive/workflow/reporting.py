"""Gathering what the report page shows from a model and its evaluation."""

import io
from pathlib import Path

import numpy as np

from ogive.features.pixels import PixelFeatures
from ogive.readers.pictures.collection import thumbnail
from ogive.readers.pictures.finding import find_pictures
from ogive.report.evidence import Evidence, Mistake
from ogive.report.page import in_frame, render_page
from ogive.report.results import Results
from ogive.workflow.evaluation import Evaluation
from ogive.workflow.metrics import decide
from ogive.workflow.model import Model

MOST_MISTAKES = 12
_THUMBNAIL_SIDE = 192


def report_page(model: Model, results: Results, evaluation: Evaluation | None) -> str:
    weights = _weight_pictures(model)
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
    thumbnails = _thumbnails(evaluation.data, sources)
    return [
        Mistake(
            source,
            true_class=model.classes[evaluation.labels[row]],
            predicted_class=model.classes[predicted[row]],
            confidence=float(confidence[row]),
            thumbnail=file,
        )
        for row, source, file in zip(worst, sources, thumbnails, strict=True)
    ]


def _thumbnails(data: Path, sources: list[str]) -> list[bytes]:
    """A small JPEG of each of these pictures of `data`."""
    pictures = find_pictures(data, labelled=True)
    row_of = {source: row for row, source in enumerate(pictures.sources or [])}
    files = []
    for row in (row_of[source] for source in sources):
        file = io.BytesIO()
        thumbnail(pictures.items[row : row + 1][0], _THUMBNAIL_SIDE).save(file, "JPEG")
        files.append(file.getvalue())
    return files


def _weight_pictures(model: Model) -> np.ndarray | None:
    """Logistic regression's weights on pixels, shaped (outputs, size, size, 3)."""
    if not isinstance(model.features, PixelFeatures) or len(model.layers) > 1:
        return None
    size = model.features.size
    return model.layers[0].weights.T.reshape(-1, size, size, 3)
