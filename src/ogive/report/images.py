"""Small pictures as data addresses, so that the page needs no other file."""

import base64
import io

import numpy as np
from PIL import Image

_LARGEST_WEIGHT_PICTURE = (96, 96)
_LARGEST_HEAT_MAP = 1000


def embed(file: bytes) -> str:
    kind = "png" if file.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(file).decode()}"


def weight_picture(weights: np.ndarray) -> str:
    """Grey is no weight. The scale ignores the few largest, which would leave the rest grey."""
    reach = np.quantile(np.abs(weights), 0.99) or np.abs(weights).max() or 1.0
    picture = _picture(0.5 + weights / (2 * reach))
    picture.thumbnail(_LARGEST_WEIGHT_PICTURE)
    return _png(picture)


def heat_map(confusion: np.ndarray) -> str:
    """A pixel per cell: blue for right answers and orange for wrong, by share of the true class."""
    shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    is_right = np.eye(len(confusion), dtype=bool)[..., None]
    ink = np.where(is_right, *np.array([[0.88, 0.56, 0.3], [0.15, 0.62, 0.88]], np.float32))
    # The square root keeps small shares visible.
    picture = _picture(1 - np.sqrt(shares, dtype=np.float32)[..., None] * ink)
    picture.thumbnail((_LARGEST_HEAT_MAP, _LARGEST_HEAT_MAP))
    return _png(picture.quantize(32))


def _picture(intensities: np.ndarray) -> Image.Image:
    return Image.fromarray((255 * intensities.clip(0, 1)).round().astype(np.uint8))


def _png(picture: Image.Image) -> str:
    file = io.BytesIO()
    picture.save(file, "PNG")
    return embed(file.getvalue())
