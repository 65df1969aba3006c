"""From whatever a user gives to the pictures in it."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ogive.errors import InputError
from ogive.readers.pictures.archives import find_in_archive, is_archive, split_archive
from ogive.readers.pictures.arrays import PictureArray
from ogive.readers.pictures.collection import Collection, Item
from ogive.readers.pictures.decoding import could_be_picture
from ogive.readers.pictures.folders import find_labelled, find_unlabelled, split_folder


def find_parts(path: Path) -> tuple[Path, Path | None]:
    """The training and test parts of a folder or an archive, or else the path and None."""
    if path.is_dir():
        return split_folder(path)
    return split_archive(path) if is_archive(path) and path.is_file() else (path, None)


def find_pictures(data: Any, *, labelled: bool) -> Collection:
    """The pictures at a path or in memory. Labelled data that is split gives its test part."""
    if not isinstance(data, str | os.PathLike):
        if labelled:
            raise InputError("Labelled pictures come as a folder, or an HDF5 or .npz file.")
        return _in_memory(data)
    path = Path(data)
    if labelled or is_archive(path):
        training, test = find_parts(path)
        if training != path:
            part = test or training
            pictures = find_pictures(part, labelled=labelled)
            return replace(pictures, notices=[f"Of {path}, {part} was read.", *pictures.notices])
    if is_archive(path):
        return find_in_archive(path, labelled=labelled)
    if path.is_dir():
        return find_labelled(path) if labelled else find_unlabelled(path)
    if labelled:
        raise InputError(
            f"{path} is not a set of labelled pictures. Give a folder that holds a folder per "
            "class, or an HDF5 or .npz file."
        )
    if not could_be_picture(path):
        raise InputError(f"{path} is not a picture, and this model classifies pictures.")
    return Collection([path], [str(path)])


def _in_memory(data: Any) -> Collection:
    if isinstance(data, list | tuple) and data:
        items = [_item(each) for each in data]
        are_files = all(isinstance(item, Path) for item in items)
        return Collection(items, [str(item) for item in items] if are_files else None)
    if isinstance(data, Image.Image):
        return Collection([data])
    array = np.asarray(data)
    is_one_picture = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))
    return Collection(PictureArray(array[None] if is_one_picture else array, "The array"))


def _item(picture: Any) -> Item:
    if isinstance(picture, str | os.PathLike):
        return Path(picture)
    if isinstance(picture, Image.Image):
        return picture
    return PictureArray(np.asarray(picture)[None], "The list")[:1][0]
