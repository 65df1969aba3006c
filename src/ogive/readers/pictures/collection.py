"""Pictures that have been found, and reading them in batches."""

import math
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ogive.matrix.threads import map_threads, thread_count
from ogive.readers.examples import Examples, Labels, Skipped
from ogive.readers.pictures.arrays import PictureArray
from ogive.readers.pictures.copies import Fingerprint
from ogive.readers.pictures.decoding import (
    Picture,
    UnreadablePicture,
    open_picture,
    own_size_limit,
)

type Item = Path | np.ndarray | Image.Image

# Tiny pictures spend their time in Python, where threads only get in each other's way.
_TINY_PIXELS = 15_000


@dataclass(frozen=True)
class Collection:
    """Pictures not yet decoded. A slice of `items` is a sequence of `Item`s."""

    items: Any
    sources: list[str] | None = None
    labels: Labels | None = None
    skipped: list[Skipped] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.items)


def read_batches(pictures: Collection, size: int, batch_size: int) -> Iterator[Examples]:
    """Bytes of shape (n, size, size, 3). The next batch is decoded while the caller uses one.

    An unreadable picture keeps a row of zeros, whether or not it has a label.
    """
    if isinstance(pictures.items, PictureArray):  # whose slices hold every picture at full size
        batch_size = min(batch_size, pictures.items.most_at_once)
    abandoned = threading.Event()
    read = partial(_read_batch, pictures, size, abandoned)
    with ThreadPoolExecutor(1) as reader:
        try:
            ahead = reader.submit(read, slice(0, batch_size))
            for start in range(batch_size, len(pictures), batch_size):
                batch = ahead.result()
                ahead = reader.submit(read, slice(start, start + batch_size))
                yield batch
            yield ahead.result()
        finally:
            abandoned.set()  # Ctrl-C need not wait for the rest of a batch.


def thumbnail(item: Item, longer_side: int) -> Image.Image:
    """A small picture for people to look at, in its own proportions."""
    with own_size_limit(), _open(item, longer_side) as picture:
        factor = longer_side / max(picture.full_size)
        width, height = (max(1, round(side * factor)) for side in picture.full_size)
        return picture.in_srgb(picture.shrunk(width, height))


def _read_batch(
    pictures: Collection, size: int, abandoned: threading.Event, rows: slice
) -> Examples:
    items, labels = pictures.items[rows], pictures.labels
    if isinstance(items, np.ndarray) and items.shape[1:] in [(size, size), (size, size, 3)]:
        batch = _as_they_are(items, labelled=labels is not None)
    else:
        batch = _decoded(items, size, abandoned, labelled=labels is not None)
    return replace(
        batch,
        labels=labels and Labels(labels.names, labels.codes[rows]),
        sources=pictures.sources and pictures.sources[rows],
    )


def _as_they_are(items: np.ndarray, *, labelled: bool) -> Examples:
    """Opaque pictures of the right size need nothing of Pillow."""
    pixels = np.stack([items] * 3, axis=3) if items.ndim == 3 else np.ascontiguousarray(items)
    fingerprints = np.fromiter(map(Fingerprint.of_pixels, pixels), object) if labelled else None
    return Examples(pixels, fingerprints=fingerprints)


def _decoded(
    items: Sequence[Item], size: int, abandoned: threading.Event, *, labelled: bool
) -> Examples:
    pixels = np.zeros((len(items), size, size, 3), np.uint8)
    fingerprints = np.empty(len(items), object) if labelled else None
    unreadable = {}

    def read(row: int) -> bool:
        """Fill in one row, and say whether the picture was tiny."""
        item = items[row]
        try:
            with _open(item, size) as picture:
                small = picture.shrunk(size, size)
                pixels[row] = np.asarray(picture.in_srgb(small))
                if fingerprints is not None and small is picture.image and not picture.profile:
                    fingerprints[row] = Fingerprint.of_pixels(pixels[row])
                elif fingerprints is not None:
                    path = item if isinstance(item, Path) else None
                    fingerprints[row] = Fingerprint.of(picture, small, path)
                return math.prod(picture.full_size) + size * size < _TINY_PIXELS
        except UnreadablePicture as error:
            unreadable[row] = str(error)
            return False

    def read_all(share: range) -> None:
        for row in share:
            if not abandoned.is_set():
                read(row)

    with own_size_limit():
        row = 0
        while row < len(items) and read(row):
            row += 1
        # A few shares per thread balance the load, and cost less than a task per picture.
        rest, n_shares = range(row + 1, len(items)), 16 * thread_count()
        map_threads(read_all, [rest[first::n_shares] for first in range(min(n_shares, len(rest)))])
    return Examples(pixels, fingerprints=fingerprints, unreadable=dict(sorted(unreadable.items())))


def _open(item: Item, at_least: int) -> AbstractContextManager[Picture]:
    if isinstance(item, Path):
        return open_picture(item, at_least)
    image = item if isinstance(item, Image.Image) else Image.fromarray(item)
    return nullcontext(Picture.from_image(image))
