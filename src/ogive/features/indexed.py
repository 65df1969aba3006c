"""Sparse columns known only by their number, and used as they stand."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from ogive.features.protocol import State


@dataclass(frozen=True)
class IndexedFeatures:
    """Keeps the columns that training used, so that a huge index costs nothing."""

    columns: np.ndarray

    name = "linear"
    scale = 1.0

    @classmethod
    def fit(cls, values: sparse.csr_array) -> Self:
        return cls(np.unique(values.indices).astype(np.int64))

    def transform(self, values: sparse.csr_array) -> sparse.csr_array:
        places = np.searchsorted(self.columns, values.indices).clip(max=len(self.columns) - 1)
        is_known = self.columns[places] == values.indices
        starts = np.concatenate([[0], np.cumsum(is_known)])[values.indptr]
        return sparse.csr_array(
            (values.data[is_known], places[is_known], starts),
            shape=(values.shape[0], len(self.columns)),
        )

    def state(self) -> State:
        return {}, {"columns": self.columns}

    @classmethod
    def from_state(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        return cls(arrays["columns"])
