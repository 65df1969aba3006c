"""Typed columns to the terms of a model, coded as R codes them, and in the user's own units."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from ogive.arrays import Array
from ogive.errors import InputError
from ogive.inference.inputs import Column
from ogive.inference.sample import Rows, Sample
from ogive.readers.examples import Labels

Term = tuple[str, ...]
"""One column, or the columns of an interaction."""

_SECONDS_A_DAY = 86_400
_MOST_DENSE_CELLS = 1_000_000


class _Coded(NamedTuple):
    """Columns of X in which a row has one value at most: `values`, in column `places`."""

    names: list[str]
    places: np.ndarray | int  # negative at a reference level
    values: np.ndarray | float

    def times(self, other: _Coded) -> _Coded:
        names = [f"{mine}:{its}" for its, mine in product(other.names, self.names)]
        places = other.places * len(self.names) + self.places
        is_reference = np.minimum(self.places, other.places) < 0
        return _Coded(names, np.where(is_reference, -1, places), self.values * other.values)


def table_sample(
    frame: pl.DataFrame,
    terms: Sequence[Term],
    roles: dict[str, Column],
    references: Mapping[str, str],
) -> Sample:
    """Categories are Enums. Each is coded against its level in `references`, or else its first."""
    used = frame.select(list(dict.fromkeys(name for term in terms for name in term)))
    gaps = {column.name: column.is_null().to_numpy() for column in used if column.has_nulls()}
    rows = Rows(len(frame), gaps, roles)
    if used.width and not rows.kept.all():
        used = used.filter(rows.kept)
    levels = {
        column.name: _levels(column, references.get(column.name))
        for column in used
        if column.dtype == pl.Enum
    }

    # A category gives up its reference level where the rest of the term stands in for it.
    present = {frozenset(), *map(frozenset, terms)}
    plan = [
        [(name, frozenset(term) - {name} in present) for name in term]
        for term in sorted(terms, key=len)
    ]
    widths = [
        prod(len(levels[name].names) - drops for name, drops in term if name in levels)
        for term in plan
    ]
    widest = f"{':'.join(name for name, _ in plan[np.argmax(widths)])!r}" if plan else ""
    rows.check_size(sum(widths), f"The term with most is {widest}.")

    coded = []
    for term in plan:
        first, *others = (_code(used[name], levels.get(name), drops) for name, drops in term)
        for other in others:
            first = first.times(other)
        coded.append(first)
    X = _assemble(coded, int(rows.kept.sum()))
    sample = rows.sample(X, [name for part in coded for name in part.names])
    contrasted = {name for term in plan for name, drops in term if drops}
    stated = {name: found.names[0] for name, found in levels.items() if name in contrasted}
    return replace(sample, references=stated)


def as_labels(column: pl.Series) -> Labels:
    """An Enum's levels and codes, with -1 for a missing value."""
    assert isinstance(column.dtype, pl.Enum)
    codes = column.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    return Labels(column.dtype.categories.to_list(), codes)


def _levels(column: pl.Series, reference: str | None) -> Labels:
    """The levels that occur, the reference first."""
    labels = as_labels(column)
    order = np.flatnonzero(np.bincount(labels.codes)).tolist()
    order.sort(key=lambda code: labels.names[code] != reference)
    if reference not in (None, labels.names[order[0]]):
        raise InputError(f"No complete row has {column.name!r} at its reference, {reference!r}.")
    place = np.zeros(len(labels.names), np.int32)
    place[order] = np.arange(len(order))
    return Labels([labels.names[code] for code in order], place[labels.codes])


def _code(column: pl.Series, levels: Labels | None, drops_reference: bool) -> _Coded:
    if levels is not None:
        # A single level stays, to be named as redundant rather than vanish.
        first = int(drops_reference and len(levels.names) > 1)
        names = [f"{column.name}[{level}]" for level in levels.names[first:]]
        return _Coded(names, levels.codes - first, 1.0)
    if column.dtype == pl.Datetime:
        days = column.dt.epoch("us").to_numpy() / 1e6 / _SECONDS_A_DAY
        return _Coded([f"{column.name} (days since 1970)"], 0, days)
    return _Coded([column.name], 0, column.to_numpy())


def _assemble(parts: list[_Coded], n_rows: int) -> Array:
    starts = np.cumsum([0, *(len(part.names) for part in parts)])
    shape = n_rows, starts[-1]
    if prod(shape) > _MOST_DENSE_CELLS and shape[1] > 5 * len(parts):
        return sparse.hstack([_as_sparse(part, n_rows) for part in parts], format="csr")
    X = np.zeros(shape, order="F")
    for start, part in zip(starts, parts, strict=False):
        for place in range(len(part.names)):
            np.copyto(X[:, start + place], part.values, where=part.places == place)
    return X


def _as_sparse(part: _Coded, n_rows: int) -> sparse.csr_array:
    places, values = (np.broadcast_to(entry, n_rows) for entry in (part.places, part.values))
    rows = np.flatnonzero(places >= 0)
    return sparse.csr_array((values[rows], (rows, places[rows])), (n_rows, len(part.names)))
