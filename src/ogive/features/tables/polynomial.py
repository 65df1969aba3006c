"""Powers and products of a table's numbers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Self

import numpy as np
import polars as pl

from ogive.errors import InputError
from ogive.features.tables.encoder import Entries
from ogive.features.tables.numbers import Number, as_lines

MOST_TERMS = 20_000
MOST_BYTES = 2e9
HIGHEST_DEGREE = 20

# Bounds a standard score, so that its highest power still fits a float32.
_FURTHEST = 50.0


@dataclass(frozen=True)
class Polynomial:
    """Every product of 2 to `degree` standardised numbers, itself standardised."""

    columns: list[str]
    degree: int
    means: np.ndarray
    scales: np.ndarray
    term_means: np.ndarray
    term_scales: np.ndarray

    @classmethod
    def fit(cls, frame: pl.DataFrame, numbers: Sequence[Number], degree: int) -> Self:
        _check_size(len(frame), len(numbers), degree)
        means, scales = np.array([(number.mean, number.scale) for number in numbers]).T.copy()
        raw = cls([number.column for number in numbers], degree, means, scales, means, scales)
        moments = np.array([(term.mean(), term.std() or 1) for term in raw._products(frame)])
        return replace(raw, term_means=moments[:, 0].copy(), term_scales=moments[:, 1].copy())

    @cached_property
    def terms(self) -> list[tuple[int, ...]]:
        """Each product's factors, as positions in `columns`."""
        positions, degrees = range(len(self.columns)), range(2, self.degree + 1)
        return [term for n in degrees for term in combinations_with_replacement(positions, n)]

    @property
    def width(self) -> int:
        return len(self.term_means)

    def encode(self, frame: pl.DataFrame) -> Iterator[Entries]:
        rows = np.arange(len(frame))
        for index, product in enumerate(self._products(frame)):
            standard = (product - self.term_means[index]) / self.term_scales[index]
            yield Entries(rows, index, standard)

    def _products(self, frame: pl.DataFrame) -> Iterator[np.ndarray]:
        values = as_lines(frame, self.columns)
        scores = np.nan_to_num((values - self.means[:, None]) / self.scales[:, None])
        scores = scores.clip(-_FURTHEST, _FURTHEST)
        return (scores[list(term)].prod(axis=0) for term in self.terms)


def _check_size(n_rows: int, n_numbers: int, degree: int) -> None:
    if degree > HIGHEST_DEGREE:
        raise InputError(
            f"--degree goes up to {HIGHEST_DEGREE}. For more freedom, try --hidden 64."
        )
    n_terms = math.comb(n_numbers + degree, degree) - 1
    n_bytes = 4 * n_terms * n_rows
    if n_terms > MOST_TERMS or n_bytes > MOST_BYTES:
        raise InputError(
            f"Degree {degree} on {n_numbers:,} numbers makes {n_terms:,} terms, which take "
            f"{n_bytes / 10**9:,.1f} GB of memory. The limits are {MOST_TERMS:,} terms and "
            f"{MOST_BYTES / 1e9:g} GB. Lower --degree, or let a network find the products that "
            "matter, with --hidden 64."
        )
