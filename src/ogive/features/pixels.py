"""A picture's pixels as its features."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ogive.features.protocol import State


@dataclass(frozen=True)
class PixelFeatures:
    """Red, green and blue, row by row. They stay bytes, and count from 0 to 1 in the model."""

    name: ClassVar[str] = "pixels"
    scale: ClassVar[float] = 1 / 255
    size: int

    def transform(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(len(values), self.size * self.size * 3)

    def state(self) -> State:
        return {"size": self.size}, {}

    @classmethod
    def from_state(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        return cls(settings["size"])
