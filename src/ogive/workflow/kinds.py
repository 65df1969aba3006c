"""Which kind of data an input is, and the module that joins that kind's readers and features.

Each of those modules (pictures, tables, libsvm) offers the same six functions:

    read_training(data, options, progress) -> Examples
    find_copies(dataset, data, options, progress) -> for each example, its first copy; or None
    check_test(test, values, classes, options), which refuses a bad test set before training
    fit_features(values, options) -> Features
    restore_features(name, settings, arrays) -> Features
    read_for(features, data, options, progress, labelled) -> blocks of Examples
"""

import os
from collections import Counter
from importlib import import_module
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ogive.errors import InputError
from ogive.matrix import is_dask
from ogive.readers.compressed import packed_error
from ogive.readers.libsvm import is_libsvm
from ogive.readers.pictures.suffixes import ARCHIVE_SUFFIXES, PICTURE_SUFFIXES

KINDS = {"pictures": "pictures", "tables": "a table", "libsvm": "LIBSVM data"}

_TABLE_SUFFIXES = {".csv", ".ods", ".parquet", ".pq", ".tsv", ".xls", ".xlsb", ".xlsm", ".xlsx"}
_PACKED_SUFFIXES = (".7z", ".rar", ".tar", ".tar.bz2", ".tar.gz", ".tar.xz", ".tar.zst", ".tgz")


def module_for(kind: str) -> ModuleType:
    """Imported on first use, so that a table never waits for the picture libraries."""
    return import_module(f"ogive.workflow.{kind}")


def as_input(data: Any) -> Any:
    """The Path of a file or folder that exists; data in memory, unchanged."""
    if is_dask(data):
        raise InputError(
            "Only LogisticRegression takes Dask data. Bring it into memory with .compute(), or "
            "save it as Parquet and give the path."
        )
    if not isinstance(data, str | os.PathLike):
        return data
    path = Path(data).expanduser()
    try:
        path.stat()  # `exists` would also deny a file in a folder that may not be entered.
    except FileNotFoundError, NotADirectoryError:
        raise InputError(f"There is no file or folder {path}.") from None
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
    return _kind_of_folder(data) if data.is_dir() else _kind_of_file(data)


def _kind_of_folder(folder: Path) -> str | None:
    """Pictures often come with tables of notes on them, but only Parquet is read by the folder."""
    names = (name for _, _, names in os.walk(folder) for name in names)
    counts = Counter(Path(name).suffix.lower() for name in islice(names, 1000))
    if sum(map(counts.__getitem__, PICTURE_SUFFIXES)) > counts[".parquet"] + counts[".pq"]:
        return "pictures"
    return "tables" if counts.keys() & _TABLE_SUFFIXES else None


def _kind_of_file(file: Path) -> str | None:
    suffix = file.suffix.lower()
    if suffix == ".ogive":
        raise InputError(f"{file} is a model, where data was expected.")
    if file.name.lower().endswith(_PACKED_SUFFIXES):
        raise packed_error(file)
    if suffix in PICTURE_SUFFIXES | ARCHIVE_SUFFIXES:
        return "pictures"
    if suffix in _TABLE_SUFFIXES:
        return "tables"
    return "libsvm" if is_libsvm(file) else None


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
