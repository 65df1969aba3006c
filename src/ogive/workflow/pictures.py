"""Joins the picture readers to pixel and pretrained features."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ogive.errors import InputError
from ogive.features.backbone import DEFAULT_BACKBONE, Backbone
from ogive.features.pixels import GreyFeatures, PixelFeatures, are_grey
from ogive.features.pretrained import PretrainedFeatures, cached_embedder
from ogive.network import Layer
from ogive.progress import Progress
from ogive.readers.examples import Examples, Labels, Skipped
from ogive.readers.pictures.collection import Collection, read_batches
from ogive.readers.pictures.copies import copy_ids
from ogive.readers.pictures.finding import find_parts, find_pictures
from ogive.readers.pictures.folders import unwrapped
from ogive.readers.pictures.likeness import join_near_copies
from ogive.workflow.classes import match
from ogive.workflow.dataset import Dataset
from ogive.workflow.options import Options

PictureFeatures = PixelFeatures | PretrainedFeatures

DEFAULT_SIZE = 64
# A batch holds about this many pixels: 41 pictures for a backbone, a few seconds' work.
_BATCH_PIXELS = 2**21
_MOST_PER_BATCH = 256

logger = logging.getLogger("ogive")


def settle(options: Options) -> tuple[Options, list[str]]:
    """Choose between pixels and pretrained features, where the user has not."""
    if options.features != "auto":
        return options, []
    if options.backbone is not None:
        return replace(options, features="pretrained"), []
    if options.size is not None or options.solver == "gd":
        return replace(options, features="pixels"), []
    if find_spec("torch") and find_spec("transformers"):
        return replace(options, features="pretrained"), []
    return replace(options, features="pixels"), [
        "These features are raw pixels. Pretrained ones are far more accurate on photos: "
        'in Ogive\'s folder, run pip install ".[pretrained]".'
    ]


def find_split(path: Path) -> tuple[Path, Path | None]:
    """The training and test parts of a folder or an archive, or else the path and None."""
    # Elsewhere a lone folder may be a class, but training needs two.
    training, test = find_parts(unwrapped(path) if path.is_dir() else path)
    if training != path:
        logger.info("Found %s%s.", training, f" and {test}" if test else "")
    return training, test


def read_training(data: Any, options: Options, progress: Progress) -> Examples:
    pictures = find_pictures(data, labelled=True)
    assert pictures.labels is not None
    seen_by = _backbone(options) if options.features == "pretrained" else _pixels(options)
    values, n_read = np.empty(0), 0
    codes, sources, fingerprints, skipped = [], [], [], []
    for block in _read(pictures, seen_by, progress):
        assert block.labels and block.sources is not None and block.fingerprints is not None
        # Filled in place, since joining the blocks would hold all pixels twice.
        if n_read == 0:
            _suggest_size(block, len(pictures), options)
            values = np.empty((len(pictures), *block.values.shape[1:]), block.values.dtype)
        values[n_read : n_read + len(block)] = block.values
        n_read += len(block)
        codes.append(block.labels.codes)
        fingerprints.append(block.fingerprints)
        sources += block.sources
        skipped += block.skipped
    if n_read == 0:
        source, reason = skipped[-1]
        raise InputError(f"No picture in {data} could be read. Of {source}: {reason}.")
    labels = Labels(pictures.labels.names, np.concatenate(codes))
    return Examples(
        values[:n_read],
        labels,
        sources,
        np.concatenate(fingerprints),
        skipped,
        notices=pictures.notices,
    )


def read_for(
    features: PictureFeatures, data: Any, options: Options, progress: Progress, *, labelled: bool
) -> Iterator[Examples]:
    seen_by = features.backbone if isinstance(features, PretrainedFeatures) else features
    return _read(find_pictures(data, labelled=labelled), seen_by, progress)


def find_copies(dataset: Dataset, data: Any, options: Options, progress: Progress) -> np.ndarray:
    fingerprints = dataset.examples.fingerprints
    assert fingerprints is not None
    return join_near_copies(copy_ids(fingerprints), [each.outline for each in fingerprints])


def check_test(test: Any, values: np.ndarray, classes: list[str], options: Options) -> None:
    """Decodes only until one picture is sound, since the unreadable ones will be skipped."""
    pictures = find_pictures(test, labelled=True)
    assert pictures.labels is not None
    match([pictures.labels], classes, str(test))
    if all(block.unreadable for block in read_batches(pictures, size=1, batch_size=1)):
        raise InputError(f"No picture in {test} could be read.")


def fit_features(values: np.ndarray, options: Options) -> PictureFeatures:
    if options.features == "pretrained":
        return PretrainedFeatures.fit(_backbone(options), values)
    pixels = _pixels(options)
    # A named solver promises its own path, and L1 would weigh a third of the columns differently.
    if options.solver == "auto" and not options.l1_ratio and are_grey(values):
        return GreyFeatures(pixels.size)
    return pixels


def in_colour(
    features: PictureFeatures, layers: list[Layer]
) -> tuple[PictureFeatures, list[Layer]]:
    """The same model, in the form that it is saved and exported in."""
    if not isinstance(features, GreyFeatures):
        return features, layers
    first = replace(layers[0], weights=features.by_channel(layers[0].weights))
    return PixelFeatures(features.size), [first, *layers[1:]]


def restore_features(
    name: str, settings: dict[str, Any], arrays: dict[str, np.ndarray]
) -> PictureFeatures:
    if name == "pretrained":
        return PretrainedFeatures.from_state(settings, arrays)
    return PixelFeatures.from_state(settings, arrays)


def describe_features(features: PictureFeatures) -> str:
    if isinstance(features, PretrainedFeatures):
        return f"pretrained features from {features.backbone.name}"
    return f"{features.size} x {features.size} pixels"


def _suggest_size(first: Examples, n_pictures: int, options: Options) -> None:
    """Enlarging many tiny pictures takes minutes, or hours with a backbone."""
    assert first.fingerprints is not None
    side = max((fingerprint.sides[1] for fingerprint in first.fingerprints), default=DEFAULT_SIZE)
    if options.size is None and n_pictures >= 5000 and side <= DEFAULT_SIZE / 2:
        logger.info("These pictures are tiny, so --size %d would be many times quicker.", side)


def _pixels(options: Options) -> PixelFeatures:
    return PixelFeatures(options.size or DEFAULT_SIZE)


def _backbone(options: Options) -> Backbone:
    return Backbone.find(str(options.backbone or DEFAULT_BACKBONE))


def _read(
    pictures: Collection, seen_by: PixelFeatures | Backbone, progress: Progress
) -> Iterator[Examples]:
    """Blocks of pixels or of embeddings. The first carries what was noticed in finding them."""
    embed = cached_embedder(seen_by) if isinstance(seen_by, Backbone) else None
    stage = "Embedding pictures" if embed else "Reading pictures"
    batch_size = min(max(_BATCH_PIXELS // seen_by.size**2, 16), _MOST_PER_BATCH)
    n_done = 0
    progress(stage, n_done, len(pictures))
    for block in read_batches(pictures, seen_by.size, batch_size):
        if embed:
            block = replace(block, values=embed(block.values))
        if n_done == 0:
            block = replace(block, skipped=pictures.skipped, notices=pictures.notices)
        n_done += len(block)
        progress(stage, n_done, len(pictures))
        yield _without_unreadable(block)


def _without_unreadable(block: Examples) -> Examples:
    """A labelled picture that cannot be read is skipped. An unlabelled one keeps its row."""
    if block.labels is None or not block.unreadable:
        return block
    assert block.sources is not None and block.fingerprints is not None
    rows = [row for row in range(len(block)) if row not in block.unreadable]
    skipped = [Skipped(block.sources[row], reason) for row, reason in block.unreadable.items()]
    return Examples(
        block.values[rows],
        Labels(block.labels.names, block.labels.codes[rows]),
        [block.sources[row] for row in rows],
        block.fingerprints[rows],
        block.skipped + skipped,
        notices=block.notices,
    )
