"""A shortcut for few rows with many columns, such as 209 pictures.

The first layer's gradient, X.T @ dz, is a combination of the rows of X, so gradient descent moves
its weights only within their span. In an orthonormal basis Q of that span, X = coordinates @ Q.T,
and the same descent runs on n columns instead of d, with the same cost at every step.
"""

from dataclasses import replace

import numpy as np

from ogive.matrix import as_matrix
from ogive.matrix.products import as_dense
from ogive.network.batches import LabelledRows
from ogive.network.layers import Layer
from ogive.network.settings import FEW_ROWS, Settings


def span_pays(examples: LabelledRows, settings: Settings, first: Layer) -> bool:
    n_rows, width = len(examples), examples.matrix.n_values / examples.matrix.shape[0]
    if settings.method == "gd":
        # A penalty shrinks weights outside the span too, step by step.
        applies = not (settings.momentum or (settings.is_penalised and first.weights.any()))
    else:
        # Adam takes another path in another basis. Only "auto" promises no path in particular,
        # and there the choice must not depend on whether rows are weighted or repeated.
        applies = settings.standardise and width > 2 * FEW_ROWS
    # Finding the span costs less than an epoch for every five rows.
    is_quicker = 2 * n_rows < width and n_rows < 5 * (settings.epochs - 1)
    return applies and is_quicker and not settings.early_stopping and examples.kept is not None


class RowSpan:
    """`examples` holds the same rows as coordinates along their principal axes."""

    def __init__(self, examples: LabelledRows) -> None:
        rows = examples.kept
        assert rows is not None
        self._X = rows.X.astype(np.float64, copy=False)
        gram = as_dense(self._X @ self._X.T)
        root = np.sqrt(np.ones(len(rows)) if rows.weights is None else rows.weights)[:, None]
        eigenvalues, vectors = np.linalg.eigh(root * gram * root.T)
        real = eigenvalues > eigenvalues[-1] * len(rows) * np.finfo(np.float64).eps
        # Q = X.T @ mixture, which is never formed.
        self._mixture = root * vectors[:, real] / np.sqrt(eigenvalues[real])
        self.examples = replace(
            examples,
            matrix=as_matrix(gram @ self._mixture),
            targets=rows.targets,
            weights=None if examples.weights is None else examples.weights[examples.rows],
            rows=np.arange(len(rows)),
            scaling=None,
        )

    def narrow(self, weights: np.ndarray) -> np.ndarray:
        """Q.T @ weights: weights that give the same scores on the coordinates."""
        return self._mixture.T @ (self._X @ weights)

    def widen(self, weights: np.ndarray) -> np.ndarray:
        """Q @ weights: back to the columns of X."""
        return self._X.T @ (self._mixture @ weights)
