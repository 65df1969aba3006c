"""Joins the LIBSVM reader to its features."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ogive.errors import InputError
from ogive.features.indexed import IndexedFeatures
from ogive.progress import Progress
from ogive.readers.examples import Examples, join_labels
from ogive.readers.libsvm import read_libsvm
from ogive.workflow.classes import match
from ogive.workflow.dataset import Dataset
from ogive.workflow.options import Options
from ogive.workflow.repeats import first_equal_rows


def read_training(data: Path, options: Options, progress: Progress) -> Examples:
    blocks = list(read_libsvm(data, labelled=True))
    labels = join_labels([block.labels for block in blocks if block.labels])
    if sum("." in name for name in labels.names) > 20:
        raise InputError(f"The labels in {data} are measurements, not classes.")
    values = sparse.vstack([block.values for block in blocks], format="csr")
    return Examples(values, labels, notices=blocks[0].notices)


def find_copies(
    dataset: Dataset, data: Path, options: Options, progress: Progress
) -> np.ndarray | None:
    """Rows of only a few values are equal by chance."""
    X = dataset.examples.values
    if X.nnz < 5 * X.shape[0]:
        return None
    # Any factors will do that have no simple relation to each other.
    mixed = X.data * np.sin(X.indices + 1.0)
    fingerprints = sparse.csr_array((mixed, X.indices, X.indptr), X.shape).sum(axis=1)
    return first_equal_rows(fingerprints, dataset.labels.codes)


def check_test(test: Path, values: sparse.csr_array, classes: list[str], options: Options) -> None:
    blocks = read_libsvm(test, labelled=True)
    match([block.labels for block in blocks if block.labels], classes, str(test))


def fit_features(values: sparse.csr_array, options: Options) -> IndexedFeatures:
    if not values.nnz:
        raise InputError("The training examples have no index:value pairs to learn from.")
    return IndexedFeatures.fit(values)


def restore_features(
    name: str, settings: dict[str, Any], arrays: dict[str, np.ndarray]
) -> IndexedFeatures:
    return IndexedFeatures.from_state(settings, arrays)


def read_for(
    features: IndexedFeatures, data: Path, options: Options, progress: Progress, *, labelled: bool
) -> Iterator[Examples]:
    return read_libsvm(data, labelled=labelled)
