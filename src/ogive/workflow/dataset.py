"""Labelled examples as training sees them, whether or not they fit in memory."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ogive.features.protocol import Features
from ogive.matrix import as_matrix
from ogive.network import Layer
from ogive.readers.examples import Examples, Labels
from ogive.workflow.scoring import score_matrix
from ogive.workflow.splits import N_FOLDS, Folds, make_folds, sample_rows

# Features and C are chosen on about this many rows: more would rarely change the choice.
SAMPLE_SIZE = 50_000
# Nor would more folds, once this many examples outside the commonest class are held out.
_AMPLE_HELD_OUT = 5000


@dataclass(frozen=True)
class Sample:
    values: Any
    labels: np.ndarray
    folds: Folds

    @property
    def n_classes(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def class_shares(self) -> np.ndarray:
        return np.bincount(self.labels) / len(self.labels)

    @property
    def guessing_loss(self) -> float:
        return float(-self.class_shares @ np.log(self.class_shares))

    @property
    def held_out(self) -> np.ndarray:
        """The rows that some fold holds out."""
        return np.concatenate([rows for _, rows in self.folds])


@dataclass
class Dataset:
    """Examples that are all in memory.

    Attributes:
        labels: Of every example.
        examples: Those in memory, which for a subclass are a random few.
        rows: Which examples those are.
        groups: Equal for copies or for one subject, which stay on one side of every split.
    """

    labels: Labels
    examples: Examples
    rows: np.ndarray
    groups: np.ndarray | None = field(default=None, kw_only=True)

    @property
    def is_in_memory(self) -> bool:
        return len(self.rows) == len(self.labels.codes)

    def values(self, is_used: np.ndarray) -> Any:
        """The values in memory of the examples marked in `is_used`."""
        return self._take(np.flatnonzero(is_used[self.rows]))

    def sample(self, is_used: np.ndarray, seed: int) -> Sample:
        """A bounded number of the examples marked in `is_used`, dealt into folds."""
        codes = self.labels.codes[self.rows]
        chosen = np.flatnonzero(is_used[self.rows])
        chosen = chosen[sample_rows(codes[chosen], SAMPLE_SIZE, seed)]
        groups = None if self.groups is None else self.groups[self.rows[chosen]]
        folds = make_folds(codes[chosen], groups, seed)
        n_uncommon = len(chosen) - int(np.bincount(codes[chosen]).max())
        n_folds = math.ceil(N_FOLDS * _AMPLE_HELD_OUT / max(n_uncommon, 1))
        return Sample(self._take(chosen), codes[chosen], folds[:n_folds])

    def encode(self, features: Features) -> Any:
        """The matrix of every example."""
        return as_matrix(features.transform(self.examples.values), scale=features.scale)

    def place(self, per_row: np.ndarray) -> Any:
        """An entry per example, put where the matrix's rows are."""
        return per_row

    def score(self, layers: list[Layer], matrix: Any) -> np.ndarray:
        return score_matrix(layers, matrix)

    def _take(self, chosen: np.ndarray) -> Any:
        values = self.examples.values
        return values if len(chosen) == len(self.examples) else values[chosen]
