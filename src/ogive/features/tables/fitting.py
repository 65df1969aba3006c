"""Choosing an encoder for each column, from the training rows."""

import re
from collections.abc import Container

import numpy as np
import polars as pl

from ogive.errors import InputError
from ogive.features.tables.categories import Category, Cycle
from ogive.features.tables.encoder import Encoder
from ogive.features.tables.encoding import TableEncoding
from ogive.features.tables.numbers import Limits, Number, present_numbers
from ogive.features.tables.polynomial import Polynomial
from ogive.features.tables.text import Text

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|key|index|idx|no|nr|number|rownames?|rownumber)\.?$)"
    r"|(?i:^id[\W_]|^#$|^unnamed: 0$)|[a-z](Id|ID|No|Number)$"
)


def fit_encoding(
    frame: pl.DataFrame, curved: Container[str] = (), degree: int = 1, limits: Limits | None = None
) -> TableEncoding:
    """Encoders for typed columns: Float64, Boolean, Datetime, Enum or String.

    The numbers and dates named in `curved` get a curve.
    """
    dropped = {column.name: reason for column in frame if (reason := why_useless(column))}
    useful = [column for column in frame if column.name not in dropped]
    measured = [each.name for each in useful if isinstance(each.dtype, pl.Float64 | pl.Datetime)]
    numbers = {each.column: each for each in Number.fit_all(frame, measured, curved, limits or {})}
    encoders: list[Encoder] = []
    for column in useful:
        if found := _fit_encoders(column, numbers.get(column.name)):
            encoders += found
        else:
            dropped[column.name] = "too few of its values repeat"
    if not encoders:
        reasons = "; ".join(f"{name!r}: {reason}" for name, reason in list(dropped.items())[:10])
        raise InputError(f"No column is left to learn from. {reasons}".strip())
    if degree > 1 and numbers:
        encoders.append(Polynomial.fit(frame, list(numbers.values()), degree))
    return TableEncoding.of(encoders, dropped, frame)


def _is_identifier(column: pl.Series) -> bool:
    """Whether a column names its rows: distinct single words, or whole numbers that count them."""
    if len(column) - column.null_count() < 10 or column.dtype not in (pl.String, pl.Float64):
        return False
    if column.dtype == pl.String:
        values = column.drop_nulls()
        return values.n_unique() > 0.95 * len(values) and _mean_words(values) < 1.5
    numbers = present_numbers(column)
    head = numbers[:1000]
    if (head % 1).any() or len(np.unique(head)) < 0.95 * len(head):
        return False
    n_distinct = column.n_unique() - column.has_nulls()
    if _ID_NAME.search(column.name):
        return n_distinct > 0.95 * len(numbers)
    # Training rows are a part of the file, so a counter has gaps, but few.
    is_counter = n_distinct == len(numbers) >= 30 and np.ptp(numbers) < 1.5 * len(numbers)
    return bool(is_counter and (numbers.min() <= 10 or (np.diff(numbers) > 0).all()))


def why_useless(column: pl.Series) -> str | None:
    if column.null_count() == len(column):
        return "empty"
    if (first := column.item(0)) == column.item(-1) and column.n_unique() == 1:
        return "constant"
    is_fraction = isinstance(first, float) and not first.is_integer()
    return "an id" if not is_fraction and _is_identifier(column) else None


def _fit_encoders(column: pl.Series, number: Number | None) -> list[Encoder]:
    if number:
        return [number, *Cycle.fit_all(column)] if column.dtype == pl.Datetime else [number]
    if column.dtype == pl.String and _is_prose(column.drop_nulls()):
        text = Text.fit(column)
        return [text] if text.terms else []
    category = Category.fit(column)
    return [category] if category.width > 1 else []


def _is_prose(texts: pl.Series) -> bool:
    n_words = _mean_words(texts)
    return n_words >= 4 or (n_words >= 1.5 and texts.n_unique() > len(texts) / 2)


def _mean_words(texts: pl.Series) -> float:
    sample = texts.gather_every(max(len(texts) // 2000, 1))
    words = sample.str.count_matches(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\S--\p{Han}]+")
    return float(words.sum()) / len(sample)
