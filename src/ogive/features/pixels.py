"""A picture's pixels as its features."""

import math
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


@dataclass(frozen=True)
class GreyFeatures(PixelFeatures):
    """A third as many columns, which stand in while a model is fitted to grey pictures.

    Their channels are equal, so under an L2 penalty the best weights of a pixel's three are equal
    too. One weight on (red + green + blue) / √3 gives the same scores and pays the same penalty.
    """

    scale: ClassVar[float] = PixelFeatures.scale / math.sqrt(3)

    def transform(self, values: np.ndarray) -> np.ndarray:
        red, green, blue = np.moveaxis(values, 3, 0)
        total = np.add(red, green, dtype=np.uint16)
        total += blue
        return total.reshape(len(values), self.size * self.size)

    @staticmethod
    def by_channel(weights: np.ndarray) -> np.ndarray:
        """The weights that give the same scores on `PixelFeatures`."""
        return np.repeat(weights / math.sqrt(3), 3, axis=0)


def are_grey(pictures: np.ndarray) -> bool:
    """A few at a time, so that the first colour ends the search."""
    runs = np.array_split(pictures, len(pictures) // 256 + 1)
    return all((run[..., 0] == run[..., channel]).all() for run in runs for channel in (1, 2))
