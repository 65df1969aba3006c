"""From an input to a model's scores, a block at a time."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Array
from ogive.matrix import as_matrix
from ogive.network import Layer, output_scores
from ogive.progress import Progress
from ogive.readers.examples import Examples
from ogive.workflow.kinds import module_for, name_of
from ogive.workflow.options import Options

if TYPE_CHECKING:
    from ogive.workflow.model import Model


def score_matrix(layers: list[Layer], X: Array, scale: float = 1.0) -> np.ndarray:
    """In float64, so that a row scores the same alone and in a batch."""
    matrix = as_matrix(X, scale=scale)
    scores = np.empty((matrix.shape[0], len(layers[-1].bias)))
    for rows in matrix.blocks():
        scores[rows] = output_scores(layers, matrix.rows(rows, np.float64))
    return scores


def scored_blocks(
    model: Model,
    data: Any,
    options: Options,
    progress: Progress,
    notices: list[str],
    labelled: bool,
) -> Iterator[tuple[Examples, np.ndarray]]:
    """Each block of `data` with its scores. What the user should know is added to `notices`."""
    options.check(model.kind)
    kind = module_for(model.kind)
    unseen: Counter[str] = Counter()
    n_done = 0
    for block in kind.read_for(model.features, data, options, progress, labelled=labelled):
        notices += [notice for notice in block.notices if notice not in notices]
        if model.kind == "tables":
            if not n_done:
                kind.check_order(model.features, model.classes, block.values, name_of(data))
            unseen.update(kind.unseen(model.features, block.values))
        yield block, model.scores(block.values)
        n_done += len(block)
        if model.kind != "pictures":  # whose reader reports, since it knows how many there are
            progress("Predicting", n_done, None)
    if counts := ", ".join(f"{count:,} in {column}" for column, count in unseen.items() if count):
        notices.append(f"Values in {name_of(data)} that training never saw: {counts}.")
