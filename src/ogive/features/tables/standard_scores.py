"""The standard scores of all a table's numbers at once: a table may have 50,000 of them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ogive.features.tables.numbers import UNLIMITED, Number, as_lines

# Far beyond any score that matters, and far below where float32 products overflow.
_LARGEST = 1e6


class StandardScores:
    """The first matrix column of each `Number`."""

    def __init__(self, numbers: Sequence[Number]) -> None:
        self.columns = [number.column for number in numbers]
        spans = [number.knots or number.limits or UNLIMITED for number in numbers]
        facts = [
            (n.mean, n.scale, span[0], span[-1]) for n, span in zip(numbers, spans, strict=True)
        ]
        self._means, self._scales, self._lows, self._highs = np.reshape(facts, (-1, 4)).T[..., None]

    def of(self, frame: pl.DataFrame) -> np.ndarray:
        """A line for each number, with 0 for a missing value."""
        scores = as_lines(frame, self.columns).clip(self._lows, self._highs)
        with np.errstate(over="ignore"):
            scores -= self._means
            scores /= self._scales
        scores[np.isnan(scores)] = 0
        return scores.clip(-_LARGEST, _LARGEST, out=scores)
