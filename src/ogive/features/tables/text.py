"""Free text, as tf-idf weights of its words and pairs of words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from ogive.features.tables.encoder import Entries
from ogive.features.tables.terms import find_terms, split_terms

MOST_TERMS = 100_000
# The vocabulary comes from a sample of at most this size.
_MOST_ROWS, _MOST_BYTES = 100_000, 64_000_000
# A whole text weighs about as much as a few standardised numbers.
_ROW_LENGTH = 2.0


@dataclass(frozen=True)
class Text:
    """A term weighs (1 + log count) * idf, and each row is then scaled to a fixed length."""

    column: str
    terms: list[str]
    idf: np.ndarray

    @classmethod
    def fit(cls, column: pl.Series) -> Self:
        excess = max(
            len(column) / _MOST_ROWS, column.str.len_bytes().cast(float).sum() / _MOST_BYTES
        )
        texts = column.gather_every(math.ceil(excess))
        terms = find_terms(texts)
        keys, rows = (terms.found[name].to_numpy() for name in ("key", "row"))
        keys, counts = np.unique(_counted(keys, rows, len(texts))[0], return_counts=True)
        is_kept = counts >= max(2, int(np.sort(counts)[-MOST_TERMS:].min(initial=len(texts))))
        found = pl.DataFrame(
            {"term": terms.spell(pl.Series(keys[is_kept])), "count": counts[is_kept]}
        )
        found = found.sort("count", "term", descending=[True, False]).head(MOST_TERMS)
        idf = 1 + np.log((1 + len(texts)) / (1 + found["count"].to_numpy()))
        return cls(column.name, found["term"].to_list(), idf)

    @property
    def columns(self) -> list[str]:
        return [self.column]

    @property
    def width(self) -> int:
        return len(self.terms)

    def encode(self, frame: pl.DataFrame) -> Iterator[Entries]:
        in_frame = find_terms(frame[self.column])
        known = in_frame.keys(self._parts).to_frame("key").with_row_index("term")
        found = in_frame.found.join(known, on="key")
        rows, terms, counts = _counted(
            found["row"].to_numpy(), found["term"].to_numpy(), self.width
        )
        weights = (1 + np.log(counts)) * self.idf[terms]
        lengths = np.sqrt(np.bincount(rows, weights**2))
        yield Entries(rows, terms, _ROW_LENGTH * weights / lengths[rows])

    @cached_property
    def _parts(self) -> pl.DataFrame:
        return split_terms(self.terms)


def _counted(first: np.ndarray, second: np.ndarray, size: int) -> tuple[np.ndarray, ...]:
    """The distinct pairs in order, and how often each occurs. `second` is under `size`."""
    pairs, counts = np.unique(first.astype(np.int64) * size + second, return_counts=True)
    return *np.divmod(pairs, size), counts
