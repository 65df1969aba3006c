"""Reading each column's cells as the type that it was judged to have."""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
import polars as pl

from ogive.readers.examples import sort_classes
from ogive.readers.tables.dates import DATETIME, from_serial, parse_dates
from ogive.readers.tables.numbers import is_missing_word, parse_numbers
from ogive.readers.tables.table import ColumnType
from ogive.readers.tables.units import TIMES
from ogive.spelling import TRUTH, are_yes_and_no, fold, spellings_of, tidy

# What programs write for a missing label. "None" and "unknown" are often classes.
_NO_LABEL = ["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "\\N"]


def parse(
    cells: pl.DataFrame, types: dict[str, ColumnType]
) -> tuple[pl.DataFrame, dict[str, np.ndarray]]:
    """The typed columns, and the strays: rows whose cell is neither a value nor a missing one."""
    columns, strays = [], {}
    for written, column_type in zip(_cast_plain(cells, types), types.values(), strict=True):
        values = _PARSERS[column_type.kind](written, column_type).alias(written.name)
        columns.append(values)
        if values.null_count() > written.null_count():
            rows = (values.is_null() & written.is_not_null()).arg_true()
            rows = rows.filter(~is_missing_word(as_text(written[rows])))
            if len(rows):
                strays[written.name] = rows.to_numpy()
    return pl.DataFrame(columns), strays


def merge_spellings(categories: pl.Series, column_type: ColumnType) -> pl.Series:
    """An Enum with one level, under its commonest spelling, for all the ways to write a value."""
    found = categories.drop_nulls().alias("written").value_counts()
    shown = tidy(found["written"].cast(pl.String))
    is_absent = shown.is_in(_NO_LABEL if column_type.style == "labels" else [""])
    if column_type.style == "codes":
        is_absent = is_missing_word(shown)
    found = found.with_columns(shown=shown, key=fold(shown)).filter(~is_absent)
    if column_type.style == "labels" and are_yes_and_no(found["key"].to_list()):
        found = found.with_columns(pl.col("key").is_in([word for word in TRUTH if TRUTH[word]]))
    found = found.sort(pl.col("count").sum().over("shown"), "shown", descending=[True, False])
    levels = found.select(pl.col("shown").first().over("key")).to_series()
    enum = pl.Enum(sort_classes(levels.unique().to_list()))
    # A table from each of Polars' codes to its level spares a search for every row.
    codes = categories.to_physical()
    level_of = pl.Series(dtype=enum).clear(cast(int, codes.max() or 0) + 1)
    level_of = level_of.scatter(found["written"].to_physical(), levels.cast(enum))
    return level_of.gather(codes).alias(categories.name)


def as_text(cells: pl.Series) -> pl.Series:
    """Polars does not cast durations."""
    return cells.dt.to_string() if cells.dtype == pl.Duration else cells.cast(pl.String)


def _cast_plain(cells: pl.DataFrame, types: dict[str, ColumnType]) -> list[pl.Series]:
    """Most columns need only a cast, which Polars does for all at once, on its own threads."""
    dtypes = cells.schema
    casts: dict[Any, Any] = {
        name: pl.Float64 if found.kind == "number" else pl.Categorical
        for name, found in types.items()
        if dtypes[name] == pl.String and found.kind in ("number", "category") and found.style != ","
    }
    plain = cells.cast(casts, strict=False)
    pairs = ((plain[name], cells[name]) for name in types)
    return [new if new.null_count() == old.null_count() else old for new, old in pairs]


def _to_numbers(cells: pl.Series, column_type: ColumnType) -> pl.Series:
    unit = column_type.unit
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        numbers = cells.cast(pl.Float64)
    elif cells.dtype in (pl.Duration, pl.Time):
        numbers = cells.cast(pl.Duration("us")).cast(pl.Float64) / (1e6 * TIMES.get(unit, 1))
    else:
        numbers = parse_numbers(cells.cast(pl.String), column_type.style or ".", unit)
    # One quick sum shows that a column has no infinity and no NaN.
    return numbers if math.isfinite(numbers.sum()) else numbers.set(~numbers.is_finite(), None)


def _to_booleans(cells: pl.Series, column_type: ColumnType) -> pl.Series:
    if cells.dtype == pl.Boolean:
        return cells
    spellings, rows = spellings_of(as_text(cells))
    return pl.Series([TRUTH.get(word) for word in fold(spellings)], dtype=pl.Boolean).gather(rows)


def _to_dates(cells: pl.Series, column_type: ColumnType) -> pl.Series:
    if cells.dtype == pl.Datetime:
        cells = cells.dt.replace_time_zone(None)
    if cells.dtype in (pl.Date, pl.Datetime):
        return cells.cast(DATETIME)
    written = as_text(cells)
    dates = parse_dates(written, column_type.style, column_type.first_year)
    if dates.null_count() > cells.null_count():
        dates = dates.fill_null(from_serial(written.cast(pl.Float64, strict=False)))
    return dates


def _to_text(cells: pl.Series, column_type: ColumnType) -> pl.Series:
    if cells.dtype == pl.Boolean:
        return cells.cast(pl.String).str.to_titlecase()
    return as_text(cells.fill_nan(None) if cells.dtype.is_float() else cells)


def _to_categories(cells: pl.Series, column_type: ColumnType) -> pl.Series:
    is_done = cells.dtype == pl.Categorical()
    return cells if is_done else _to_text(cells, column_type).cast(pl.Categorical)


_PARSERS: dict[str, Callable[[pl.Series, ColumnType], pl.Series]] = {
    "number": _to_numbers,
    "boolean": _to_booleans,
    "date": _to_dates,
    "category": _to_categories,
    "text": _to_text,
}
