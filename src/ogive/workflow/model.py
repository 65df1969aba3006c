"""A trained model: features, layers and classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ogive.features.protocol import Features
from ogive.network import Layer
from ogive.report.results import Metrics, Results
from ogive.workflow.atomic import replacing
from ogive.workflow.evaluation import Evaluation, evaluate
from ogive.workflow.kinds import input_for
from ogive.workflow.notices import announce
from ogive.workflow.options import Options
from ogive.workflow.prediction import Request, prediction_blocks
from ogive.workflow.scoring import score_matrix


@dataclass(repr=False, eq=False)
class Model:
    """Everything needed to go from raw pictures or rows to classes.

    Wherever a method takes `data`, it is a path, a data frame, an array of pictures, or a list
    of those.

    Attributes:
        kind: "pictures", "tables" or "libsvm".
        features: Turns examples into a matrix.
        layers: Turn that matrix into scores. Logistic regression has one.
        classes: The names, in the order of the columns of `predict_proba`.
        results: What `ogive train --json` prints.
        evaluation: The test examples' predictions, which the model file does not keep.
    """

    kind: str
    features: Features
    layers: list[Layer]
    classes: list[str]
    results: Results
    evaluation: Evaluation | None = None

    def predictions(
        self,
        data: Any,
        *,
        threshold: float | None = None,
        keep: Sequence[str] = (),
        top: int | None = None,
        explain: bool = False,
    ) -> pl.DataFrame:
        """The table that `ogive predict` writes."""
        inputs = data if isinstance(data, list | tuple) and data else [data]
        keep = [keep] if isinstance(keep, str) else keep
        request = Request(threshold=threshold, keep=keep, top=top, explain=explain)
        return pl.concat(prediction_blocks(self, inputs, request))

    def predict(self, data: Any, *, threshold: float | None = None) -> np.ndarray:
        """Each example's class name, or None for an unreadable picture."""
        return self.predictions(data, threshold=threshold)["prediction"].to_numpy()

    def predict_proba(self, data: Any) -> np.ndarray:
        """Probabilities of shape (examples, classes), with NaN for an unreadable picture."""
        return self.predictions(data)[[f"p_{name}" for name in self.classes]].to_numpy()

    def evaluate(self, data: Any, *, threshold: float | None = None) -> Metrics:
        """The figures that `ogive evaluate --json` prints, for one set of labelled examples."""
        tested = evaluate(self, input_for(self.kind, data), Options(), threshold)
        announce(tested.results(self))
        return tested.metrics

    def scores(self, values: Any) -> np.ndarray:
        """The last layer's output before the sigmoid or softmax, for `Examples.values`."""
        return score_matrix(self.layers, self.features.transform(values), self.features.scale)

    def save(self, path: str | Path) -> None:
        from ogive.workflow.model_file import to_bytes  # which imports this module

        with replacing(path) as temporary:
            temporary.write_bytes(to_bytes(self))

    def __repr__(self) -> str:
        return f"<ogive.Model: {self.results['model']}, {len(self.classes)} classes>"

    def _repr_html_(self) -> str:
        from ogive.workflow.reporting import notebook_view

        return notebook_view(self)
