"""What the page can show beyond a run's results, while the examples are still at hand."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Mistake:
    source: str
    true_class: str
    predicted_class: str
    confidence: float
    thumbnail: bytes  # a small JPEG or PNG file


@dataclass(frozen=True)
class Evidence:
    """
    Attributes:
        labels: (n,), the true class of each test example.
        probabilities: (n, n_classes), what the model gave each.
        mistakes: Pictures that it got wrong, the most confident first.
        weights: (n_outputs, size, size, 3), the weights of a model of pixels.
    """

    labels: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    mistakes: Sequence[Mistake] = ()
    weights: np.ndarray | None = None
