"""Arrays of pictures as people keep them: grey or colour, channels first or last, any numbers."""

import math
from typing import Any

import numpy as np

from ogive.errors import InputError
from ogive.readers.pictures.decoding import MAX_MEGAPIXELS

_CHANNELS = (1, 3, 4)
_SLICE_VALUES = 2**24


class PictureArray:
    """Slices of an array, in memory or on disk, as bytes with the channels last."""

    def __init__(self, array: Any, name: str) -> None:
        shape = array.shape
        self._channels_first = len(shape) == 4 and shape[3] not in _CHANNELS
        is_shaped = len(shape) in (3, 4) and (not self._channels_first or shape[1] in _CHANNELS)
        if not is_shaped or 0 in shape or array.dtype.kind not in "buif":
            raise InputError(
                f"{name} holds {array.dtype} in the shape {shape}, but pictures are numbers in "
                "the shape (n, height, width, 3) or (n, height, width)."
            )
        if math.prod(shape[2:] if self._channels_first else shape[1:3]) > MAX_MEGAPIXELS * 10**6:
            raise InputError(f"{name} holds pictures past the limit, {MAX_MEGAPIXELS} megapixels.")
        self._array, self._name = array, name
        self.most_at_once = max(_SLICE_VALUES // math.prod(shape[1:]), 1)
        self._white = 255 if array.dtype == np.uint8 else self._find_white()

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, rows: slice) -> np.ndarray:
        pictures = self._stored(rows)
        if self._channels_first:
            pictures = np.moveaxis(pictures, 1, 3)
        if pictures.shape[3:] == (1,):
            pictures = pictures[..., 0]
        if pictures.dtype != np.uint8:
            pictures = (pictures * np.float32(255 / self._white)).round().astype(np.uint8)
        return pictures

    def _stored(self, rows: slice) -> np.ndarray:
        try:
            return np.asarray(self._array[rows])
        except OSError as error:
            raise InputError(f"{self._name} is damaged: {error}") from error

    def _find_white(self) -> int:
        """The number that stands for white, judged from the whole array and never per picture."""
        starts = range(0, len(self), self.most_at_once)
        blocks = (self._stored(slice(start, start + self.most_at_once)) for start in starts)
        extremes = np.array([(block.min(), block.max()) for block in blocks], float)
        low, high = extremes.min(), extremes.max()
        for white in (1, 255) if self._array.dtype.kind in "bf" else (255, 65535):
            # Resizing leaves floats a rounding error outside their range.
            if low >= -1e-3 and high <= white + 1e-3:
                return white
        raise InputError(
            f"The pixels of {self._name} run from {low:g} to {high:g}. They must lie between 0 and "
            "255, or between 0 and 1: give the pictures as they were before any normalising."
        )
