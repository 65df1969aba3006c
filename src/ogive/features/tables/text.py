"""Free text, as tf-idf weights of its words and pairs of words."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from ogive.features.tables.encoder import Entries
from ogive.spelling import fold

MOST_TERMS = 100_000
_MOST_ROWS_FOR_VOCABULARY = 100_000
# A whole text weighs about as much as a few standardised numbers.
_ROW_LENGTH = 2.0

# Chinese and Japanese put no spaces between words, so each of their characters is one.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_WORD = rf"[{_UNSPACED}]|[\p{{L}}\p{{M}}--[{_UNSPACED}]]+|\d+|[\p{{Sc}}\p{{So}}!?%@]"


@dataclass(frozen=True)
class Text:
    """A term weighs (1 + log count) * idf, and each row is then scaled to a fixed length."""

    column: str
    terms: list[str]
    idf: np.ndarray

    @classmethod
    def fit(cls, column: pl.Series) -> Self:
        texts = column.gather_every(-(-len(column) // _MOST_ROWS_FOR_VOCABULARY))
        is_first_in_row = (pl.col("term").hash() ^ pl.col("row")).is_first_distinct()
        found = _find_terms(texts).filter(is_first_in_row).group_by("term").len("count")
        found = found.filter(pl.col("count") > 1)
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
        code = pl.col("term").cast(self._vocabulary, strict=False).to_physical()
        found = _find_terms(frame[self.column]).select("row", code).drop_nulls()
        cells = found["row"].to_numpy().astype(np.int64) * self.width + found["term"].to_numpy()
        cells, counts = np.unique(cells, return_counts=True)
        rows, terms = np.divmod(cells, self.width)
        weights = (1 + np.log(counts)) * self.idf[terms]
        lengths = np.sqrt(np.bincount(rows, weights**2))
        yield Entries(rows, terms, _ROW_LENGTH * weights / lengths[rows])

    @cached_property
    def _vocabulary(self) -> pl.Enum:
        return pl.Enum(self.terms)


def _find_terms(texts: pl.Series) -> pl.DataFrame:
    """A row and a term for every word, every pair of neighbours, and every long number's shape."""
    row, term = pl.col("row"), pl.col("term")
    words = fold(texts.cast(pl.String)).str.extract_all(_WORD).to_frame("term")
    words = words.with_row_index("row").explode("term").drop_nulls()
    pairs = words.select(
        row, pl.when(row == row.shift(-1)).then(term + " " + term.shift(-1)).alias("term")
    )
    # One phone number is never seen again, but eleven digits in a row are.
    shapes = words.filter(term.str.contains(r"^\d{3}"))
    shapes = shapes.with_columns(term=pl.format("<{} digits>", term.str.len_chars()))
    return pl.concat([words, pairs.drop_nulls(), shapes])
