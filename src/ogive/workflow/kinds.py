"""Which kind of data an input is, and the module that joins that kind's readers and features.

Each of those modules (pictures, tables, libsvm) offers the same four functions:

    read_training(data, options, progress) -> Examples
    fit_features(values, options) -> Features
    restore_features(name, settings, arrays) -> Features
    read_for(features, data, options, progress, labelled) -> blocks of Examples
"""

import os
from importlib import import_module
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ogive.errors import InputError
from ogive.readers.libsvm import is_libsvm

KINDS = {"pictures": "pictures", "tables": "a table", "libsvm": "LIBSVM data"}

_SUFFIXES = {
    "pictures": "avif bmp gif h5 hdf5 heic heif jpeg jpg npz png tif tiff webp",
    "tables": "csv ods parquet pq tsv xls xlsb xlsm xlsx",
}
_KIND_OF_SUFFIX = {f".{end}": kind for kind, ends in _SUFFIXES.items() for end in ends.split()}


def module_for(kind: str) -> ModuleType:
    """Imported on first use, so that a table never waits for the picture libraries."""
    return import_module(f"ogive.workflow.{kind}")


def as_input(data: Any) -> Any:
    """The Path of a file or folder that exists; data in memory, unchanged."""
    if not isinstance(data, str | os.PathLike):
        return data
    path = Path(data).expanduser()
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{path} is a pipe or a device. Save its contents to a file first.")
    return path


def name_of(data: Any) -> str:
    return str(data) if isinstance(data, Path) else f"the {type(data).__name__}"


def recognise(data: Any) -> str | None:
    """The kind that `data` plainly is, or None."""
    if isinstance(data, np.ndarray):
        return "pictures" if data.ndim > 2 else None
    if not isinstance(data, Path):
        return "tables" if hasattr(type(data), "columns") else None
    if data.is_dir():
        files = (Path(name) for _, _, names in os.walk(data) for name in names)
        kinds = [_KIND_OF_SUFFIX.get(file.suffix.lower()) for file in islice(files, 1000)]
        return max(filter(None, kinds), key=kinds.count, default=None)
    if data.suffix.lower() == ".ogive":
        raise InputError(f"{data} is a model, where data was expected.")
    return _KIND_OF_SUFFIX.get(data.suffix.lower()) or ("libsvm" if is_libsvm(data) else None)


def input_for(kind: str, data: Any) -> Any:
    """`as_input`, refusing what a model for this kind of data cannot read."""
    data = as_input(data)
    found = recognise(data)
    if found not in (kind, None):
        raise InputError(
            f"The model is for {KINDS[kind]}, but {name_of(data)} holds {KINDS[str(found)]}."
        )
    if found is None and kind != "pictures" and not (isinstance(data, Path) and data.is_file()):
        raise InputError(f"The model is for {KINDS[kind]}, and cannot read {name_of(data)}.")
    return data
