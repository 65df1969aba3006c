"""HDF5 and .npz files that hold an array of pictures and an array of labels.

One archive can hold a training and a test part, as x_train and x_test, or as train/images and
test/images. A part is then addressed like a folder: mnist.npz/train.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ogive.errors import InputError
from ogive.readers.examples import Labels
from ogive.readers.pictures.arrays import PictureArray
from ogive.readers.pictures.collection import Collection
from ogive.readers.pictures.parts import TEST_NAMES, TRAINING_NAMES, words_of
from ogive.readers.pictures.suffixes import ARCHIVE_SUFFIXES

_CLASS_NAME_KEYS = ("list_classes", "classes", "class_names", "label_names")
_LABEL_WORDS = {"y", "label", "labels", "target", "targets"}


def is_archive(path: Path) -> bool:
    return _file_of(path).suffix.lower() in ARCHIVE_SUFFIXES and not path.is_dir()


def split_archive(path: Path) -> tuple[Path, Path | None]:
    """The training and test parts of an archive that holds both, or else the archive and None."""
    arrays = _open(path, {*TRAINING_NAMES, *TEST_NAMES})
    words = {word for key, array in arrays.items() if array.ndim >= 3 for word in words_of(key)}
    training = next((name for name in TRAINING_NAMES if name in words), None)
    test = next((name for name in TEST_NAMES if name in words), None)
    return (path / training, path / test) if training and test else (path, None)


def find_in_archive(path: Path, *, labelled: bool) -> Collection:
    file = _file_of(path)
    arrays = _open(file, None if file == path else {path.name})
    keys = [key for key, array in arrays.items() if array.ndim >= 3]
    if len(keys) != 1:
        raise InputError(
            f"{path} must hold one array of pictures, in the shape (n, height, width, 3) or "
            f"(n, height, width). It holds {_contents(arrays)}."
        )
    pictures = PictureArray(arrays[keys[0]], f"{keys[0]} in {path}")
    if not labelled:
        return Collection(pictures)
    sources = [f"{path}[{row}]" for row in range(len(pictures))]
    return Collection(pictures, sources, _labels(path, arrays, len(pictures)))


def _file_of(path: Path) -> Path:
    return path.parent if path.parent.is_file() else path


def _contents(arrays: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} {array.shape}" for key, array in arrays.items()) or "no arrays"


def _open(file: Path, parts: set[str] | None) -> dict[str, Any]:
    """The arrays of some parts of an archive, or of all. An HDF5 file's pictures stay on disk."""

    def is_wanted(key: str) -> bool:
        return parts is None or bool(parts & words_of(key)) or key in _CLASS_NAME_KEYS

    file.open("rb").close()  # A missing or forbidden file is not a damaged one.
    try:
        if file.suffix.lower() == ".npz":
            with file.open("rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
                return {key: np.asarray(archive[key]) for key in archive if is_wanted(key)}
        import h5py

        root, keys = h5py.File(file), list[str]()
        root.visit(keys.append)
        found = {k: root[k] for k in keys if is_wanted(k) and isinstance(root[k], h5py.Dataset)}
        return {
            k: array if array.ndim >= 3 else np.asarray(array[()]) for k, array in found.items()
        }
    except MemoryError:
        raise
    # Both libraries meet damaged files with many kinds of exception.
    except Exception as error:
        raise InputError(f"{file} cannot be read as arrays of numbers or text: {error}") from error


def _labels(path: Path, arrays: Mapping[str, Any], n_pictures: int) -> Labels:
    keys = [
        key
        for key, array in arrays.items()
        if array.ndim in (1, 2) and n_pictures in array.shape and key != "list_classes"
    ]
    keys = [key for key in keys if words_of(key) & _LABEL_WORDS] or keys
    if len(keys) != 1:
        raise InputError(
            f"{path} must hold one array of {n_pictures:,} labels, such as y or labels. "
            f"It holds {_contents(arrays)}."
        )
    where = f"{keys[0]} in {path}"
    labels = _one_per_picture(arrays[keys[0]], n_pictures, where)
    names_key = next((key for key in _CLASS_NAME_KEYS if key in arrays and key != keys[0]), None)
    if names_key is None or labels.dtype.kind not in "biu":
        return Labels.from_text(_text(label) for label in labels.tolist())
    names = [_text(name) for name in np.ravel(arrays[names_key]).tolist()]
    if labels.min() < 0 or labels.max() >= len(names):
        raise InputError(
            f"{where} runs from {labels.min()} to {labels.max()}, but {names_key} names "
            f"the classes 0 to {len(names) - 1}."
        )
    return Labels(names, labels.astype(np.int32))


def _one_per_picture(labels: np.ndarray, n_pictures: int, where: str) -> np.ndarray:
    if labels.size != n_pictures:
        rows = labels if len(labels) == n_pictures else labels.T
        if not (np.isin(rows, (0, 1)).all() and (rows.sum(axis=1) == 1).all()):
            raise InputError(f"{where} has the shape {labels.shape}, not one label per picture.")
        return rows.argmax(axis=1)
    labels = labels.ravel()
    if labels.dtype.kind != "f":
        return labels
    is_whole = np.isfinite(labels) & (labels == labels.round())
    if not is_whole.all():
        row = is_whole.argmin()
        raise InputError(f"{where} has {labels[row]:g} at [{row}], which is not a class.")
    return labels.astype(np.int64)


def _text(label: object) -> str:
    return label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)
