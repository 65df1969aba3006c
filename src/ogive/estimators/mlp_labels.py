"""The labels that a network takes: a class per row, or a table of independent yes-or-no labels."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import is_multilabel

from ogive.errors import InputError
from ogive.estimators.validation import encode_labels
from ogive.matrix.products import as_dense


def encode_targets(y: Any, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and either a class number per row or a 0 or 1 per row and class."""
    table = _label_table(y, shape[0])
    return encode_labels(y, *shape) if table is None else (np.arange(table.shape[1]), table)


def encode_known_targets(y: Any, n_rows: int, classes: np.ndarray) -> np.ndarray:
    """The same for a batch, which may lack some of the `classes` but may not add to them."""
    table = _label_table(y, n_rows)
    if table is not None:
        if table.shape[1] != len(classes):
            raise InputError(
                f"y has {table.shape[1]} columns, but there are {len(classes)} labels."
            )
        return table
    present, labels = encode_labels(y, n_rows)
    if not (known := np.isin(present, classes)).all():
        raise InputError(f"y holds {present[~known][0]}, which is not among the classes {classes}.")
    return np.searchsorted(classes, present)[labels]


def _label_table(y: Any, n_rows: int) -> np.ndarray | None:
    table = as_dense(y)
    if table.ndim != 2 or len(table) != n_rows or not is_multilabel(table):
        return None
    return table > 0
