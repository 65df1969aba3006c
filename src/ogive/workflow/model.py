"""A trained model: features, layers and classes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ogive.features.protocol import Features
from ogive.network import Layer
from ogive.report.results import Metrics, Results
from ogive.workflow import model_file
from ogive.workflow.atomic import replacing
from ogive.workflow.evaluation import Evaluation, evaluate
from ogive.workflow.kinds import as_input, input_for
from ogive.workflow.notices import announce
from ogive.workflow.options import Options
from ogive.workflow.prediction import Request, prediction_blocks
from ogive.workflow.scoring import score_matrix


@dataclass(repr=False, eq=False)
class Model:
    """Everything needed to go from raw pictures or rows to classes.

    Wherever a method takes `data`, it is a path, a data frame, an array of pictures, or a list
    of those. `reading` takes the command's options on how to read a table, such as `sheet`.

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
        rank_by: str | None = None,
        explain: bool = False,
        min_confidence: float | None = None,
        sort_into: str | Path | None = None,
        **reading: Any,
    ) -> pl.DataFrame:
        """The table that `ogive predict` writes."""
        inputs = list(data) if isinstance(data, list | tuple | Iterator) else [data]
        request = Request(
            threshold=threshold,
            keep=[keep] if isinstance(keep, str) else keep,
            top=top,
            rank_by=rank_by,
            explain=explain,
            min_confidence=min_confidence,
            sort_into=None if sort_into is None else Path(sort_into).expanduser(),
            reading=Options(**reading),
        )
        return pl.concat(prediction_blocks(self, inputs, request))

    def predict(self, data: Any, *, threshold: float | None = None, **reading: Any) -> np.ndarray:
        """Each example's class name, or None for an unreadable picture."""
        return self.predictions(data, threshold=threshold, **reading)["prediction"].to_numpy()

    def predict_proba(self, data: Any, **reading: Any) -> np.ndarray:
        """Probabilities of shape (examples, classes), with NaN for an unreadable picture."""
        return self.predictions(data, **reading)[[f"p_{name}" for name in self.classes]].to_numpy()

    def evaluate(self, data: Any, *, threshold: float | None = None, **reading: Any) -> Metrics:
        """The figures that `ogive evaluate --json` prints, for one set of labelled examples."""
        tested = evaluate(self, input_for(self.kind, data), Options(**reading), threshold)
        announce(tested.results(self))
        return tested.metrics

    def scores(self, values: Any) -> np.ndarray:
        """The last layer's output before the sigmoid or softmax, for `Examples.values`."""
        return score_matrix(self.layers, self.features.transform(values), self.features.scale)

    def save(self, path: str | Path) -> None:
        """Write the model file, which `ogive.load` opens."""
        with replacing(path) as temporary:
            temporary.write_bytes(model_file.to_bytes(self))

    def __repr__(self) -> str:
        return f"<ogive.Model: {self.results['model']}, {len(self.classes)} classes>"

    def _repr_html_(self) -> str:
        from ogive.workflow.reporting import notebook_view

        return notebook_view(self)


def load(path: str | Path) -> Model:
    """Open a model that `Model.save` or `ogive train` wrote. No code in the file is run."""
    return Model(**model_file.read(as_input(Path(path))))
