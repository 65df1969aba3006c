"""Copies of a picture that could mislead the figures."""

from collections import defaultdict

import numpy as np

from ogive.readers.pictures.copies import copy_ids
from ogive.readers.pictures.likeness import join_near_copies
from ogive.workflow.dataset import Dataset
from ogive.workflow.evaluation import Evaluation


def misleading_copies(dataset: Dataset, tested: Evaluation | None) -> dict[str, list[list[str]]]:
    """The sources of the copies that disagree about their class, or are also in the test set."""
    sources, codes = dataset.examples.sources, dataset.labels.codes
    fingerprints, test_sources = dataset.examples.fingerprints, []
    assert sources is not None and fingerprints is not None
    if tested is not None and tested.fingerprints is not None and tested.sources is not None:
        fingerprints = np.concatenate([fingerprints, tested.fingerprints])
        test_sources = tested.sources
    firsts = copy_ids(fingerprints)
    rows_of = defaultdict(list)
    for row, first in enumerate(firsts[: len(sources)].tolist()):
        rows_of[first].append(row)
    disputed = [rows for rows in rows_of.values() if len(set(codes[rows])) > 1]
    # Near copies may rightly differ in class, as by a scratch, but they do flatter a test.
    if test_sources:
        firsts = join_near_copies(firsts, [each.outline for each in fingerprints])
    return {
        "under_two_labels": [[sources[row] for row in rows] for rows in disputed],
        "in_test": [
            [sources[first], source]
            for first, source in zip(firsts[len(sources) :], test_sources, strict=True)
            if first < len(sources)
        ],
    }
