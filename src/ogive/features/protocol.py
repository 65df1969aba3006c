"""What every way of turning examples into a matrix offers."""

from typing import Any, Protocol, Self

import numpy as np

from ogive.arrays import Array

State = tuple[dict[str, Any], dict[str, np.ndarray]]
"""Settings that JSON can hold, and named numeric arrays."""


class Features(Protocol):
    @property
    def name(self) -> str:
        """The word that `--features` takes for them, such as "pixels" or "curved"."""

    @property
    def scale(self) -> float:
        """What the model multiplies the matrix by, so that pixels can stay bytes."""

    def transform(self, values: Any) -> Array:
        """A dense or CSR array with a row per example. No row depends on another."""

    def state(self) -> State: ...

    @classmethod
    def from_state(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self: ...
