"""Why a row got its prediction."""

from typing import Any

import numpy as np
import polars as pl

from ogive.features.tables.text import Text
from ogive.readers.tables import Table
from ogive.workflow.table_effects import shown, text_encoder

N_REASONS = 3


def reasons(model: Any, values: Table) -> list[list[str]]:
    """For each row, the columns that move its score furthest from a typical row's.

    With two classes the score is the second class's, and otherwise that of the row's likeliest.
    """
    encoding, weights, frame = model.features.encoding, model.layers[0].weights, values.frame
    is_binary = weights.shape[1] == 1
    outputs = np.zeros(len(frame), int) if is_binary else model.scores(values).argmax(axis=1)
    by_column = encoding.contributions(frame, weights, outputs[:, None])
    added = np.hstack(list(by_column.values()))
    strongest = np.argsort(-np.abs(added), axis=1, kind="stable")[:, :N_REASONS]
    classes = pl.Series(model.classes).gather(outputs + is_binary)
    sentences = np.empty(strongest.shape, object)
    names = list(by_column)
    for position in np.unique(strongest):
        name = names[position]
        rows, places = np.nonzero(strongest == position)
        raises = added[rows, position] > 0
        if text := text_encoder(encoding, name, weights):
            fact = _strongest_terms(*text, frame[rows], outputs[rows], raises)
        else:
            fact = " = " + shown(frame[name][rows])
        verb = pl.Series(["lowers", "raises"]).gather(raises.astype(int))
        sentences[rows, places] = (
            name + fact + " (" + verb + " p_" + classes[rows] + ")"
        ).to_numpy()
    moved = np.take_along_axis(added, strongest, axis=1) != 0
    return [row[:count] for row, count in zip(sentences.tolist(), moved.sum(axis=1), strict=True)]


def _strongest_terms(
    encoder: Text, weights: np.ndarray, frame: pl.DataFrame, outputs: np.ndarray, raises: np.ndarray
) -> pl.Series:
    """For each row, the term that pushes hardest in the direction of the whole text."""
    rows, terms, values = np.broadcast_arrays(*next(encoder.encode(frame)))
    push = values * weights[terms, outputs[rows]] * np.where(raises[rows], 1, -1)
    order = np.lexsort((-push, rows))
    firsts = order[np.unique(rows[order], return_index=True)[1]]
    facts = [" has no known word"] * len(frame)
    for row, term in zip(rows[firsts], terms[firsts], strict=True):
        facts[row] = f" has '{encoder.terms[term]}'"
    return pl.Series(facts, dtype=pl.String)
