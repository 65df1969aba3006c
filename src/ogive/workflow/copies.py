"""Copies of a picture that could mislead the figures."""

from collections import defaultdict

import numpy as np

from ogive.readers.pictures.copies import copy_ids
from ogive.workflow.dataset import Dataset
from ogive.workflow.evaluation import Evaluation


def misleading_copies(dataset: Dataset, tested: Evaluation | None) -> dict[str, list[list[str]]]:
    """The sources of the copies that disagree about their class, or are also in the test set."""
    sources, codes = dataset.examples.sources, dataset.labels.codes
    assert sources is not None and dataset.groups is not None
    rows_of = defaultdict(list)
    for row, group in enumerate(dataset.groups.tolist()):
        rows_of[group].append(row)
    disputed = [rows for rows in rows_of.values() if len(set(codes[rows])) > 1]
    shared = []
    if tested is not None and tested.fingerprints is not None and tested.sources is not None:
        both = np.concatenate([dataset.examples.fingerprints, tested.fingerprints])
        first_copies = copy_ids(both)[len(sources) :]
        shared = [
            [sources[first], source]
            for first, source in zip(first_copies, tested.sources, strict=True)
            if first < len(sources)
        ]
    return {
        "under_two_labels": [[sources[row] for row in rows] for rows in disputed],
        "in_test": shared,
    }
