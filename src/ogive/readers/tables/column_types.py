"""Judging what each column holds, and reading its cells as that."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import polars as pl

from ogive.errors import InputError
from ogive.readers.examples import sort_classes
from ogive.readers.tables.dates import DATETIME, from_serial, parse_dates
from ogive.readers.tables.numbers import common_unit, is_missing_word, parse_numbers
from ogive.readers.tables.table import ColumnType, ReadOptions
from ogive.spelling import fold, tidy

UNSURE = "?"
"""The style of a column that reads equally well in two ways, such as 1,234 or 01/02/2024."""

_TRUTH = {word: word[0] in "ty" for word in ("true", "false", "yes", "no", "t", "f", "y", "n")}


def judge_types(
    sample: pl.DataFrame, known: dict[str, ColumnType], options: ReadOptions
) -> tuple[dict[str, ColumnType], list[str]]:
    """Each column's type, with notices. A `known` column keeps its kind, but not its style."""
    types = {cells.name: _judge(cells, known.get(cells.name)) for cells in sample}
    notices = []
    for kind, chosen in ("number", options.decimal), ("date", options.dates):
        columns = {name: found for name, found in types.items() if found.kind == kind}
        shown = Counter(found.style for found in columns.values() if found.style not in UNSURE)
        usual = max(shown, key=shown.__getitem__, default="")
        for name, found in columns.items():
            learned = known[name].style if name in known else ""
            style = chosen or found.style.strip(UNSURE) or usual or learned
            if not style and found.style == UNSURE:
                guess = _guess_mark if kind == "number" else _guess_order
                style, notice = guess(sample[name].drop_nulls())
                notices += notice
            types[name] = found._replace(style=style)
    return types, notices


def parse(cells: pl.Series, column_type: ColumnType) -> tuple[pl.Series, np.ndarray]:
    """The cells' values, and the rows whose cell is neither such a value nor a missing one."""
    values = _PARSERS[column_type.kind](cells, column_type).alias(cells.name)
    if values.null_count() == cells.null_count():
        return values, np.empty(0, np.intp)
    rows = (values.is_null() & cells.is_not_null()).arg_true()
    strays = rows.filter(~is_missing_word(cells[rows].cast(pl.String)))
    return values, strays.to_numpy()


def merge_spellings(categories: pl.Series, column_type: ColumnType) -> pl.Series:
    """An Enum with one level, under its commonest spelling, for all the ways to write a value."""
    found = categories.drop_nulls().alias("written").value_counts()
    shown = tidy(found["written"].cast(pl.String))
    is_absent = is_missing_word(shown) if column_type.style == "codes" else shown == ""
    found = found.with_columns(shown=shown, key=fold(shown)).filter(~is_absent)
    found = found.sort(pl.col("count").sum().over("shown"), "shown", descending=[True, False])
    levels = found.select(pl.col("shown").first().over("key")).to_series()
    enum = pl.Enum(sort_classes(levels.unique().to_list()))
    # A table from each of Polars' codes to its level spares a search for every row.
    codes = categories.to_physical()
    level_of = pl.repeat(None, int(codes.max() or 0) + 1, dtype=enum, eager=True)  # type: ignore[arg-type]
    level_of = level_of.scatter(found["written"].to_physical(), levels.cast(enum))
    return level_of.gather(codes).alias(categories.name)


def _judge(cells: pl.Series, known: ColumnType | None) -> ColumnType:
    if cells.dtype != pl.String:
        return known or ColumnType(_kind_of(cells.dtype))
    filled = cells.filter(~is_missing_word(cells)).str.strip_chars()
    if known is None:
        return _judge_text(cells, filled)
    if known.kind == "number":
        return _judge_numbers(filled)[0]
    if known.kind == "date":
        return _judge_dates(filled)[0]
    if known == ColumnType("category") and filled.str.contains(r"^-?[\d.]+$").all():
        return known._replace(style="codes" if len(filled) else "")
    return known


def _kind_of(dtype: pl.DataType) -> str:
    if dtype == pl.Boolean:
        return "boolean"
    if dtype in (pl.Date, pl.Datetime):
        return "date"
    return "number" if dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Null else "category"


def _judge_text(cells: pl.Series, filled: pl.Series) -> ColumnType:
    if filled.is_empty():
        return ColumnType("number")
    if filled.str.contains(r"^\D{0,10}\d").sum() > len(filled) / 2 and not _are_codes(filled):
        for judge in _judge_numbers, _judge_dates:
            column_type, values = judge(filled)
            if _are_mostly_read(values):
                return column_type
    written = cells.drop_nulls().str.strip_chars()
    written = written.filter(written != "")
    if written.str.to_lowercase().is_in(list(_TRUTH)).all():
        return ColumnType("boolean")
    is_long = written.str.count_matches(" ").sum() >= 4 * len(written)
    is_varied = written.n_unique() > len(written) / 2 and (is_long or len(written) >= 50)
    return ColumnType("text" if is_varied or (is_long and written.n_unique() > 100) else "category")


def _are_codes(filled: pl.Series) -> bool:
    """Postcodes have leading zeros, and card numbers more digits than a float can hold."""
    is_code = filled.str.contains(r"^(?:0\d{3,}|\d{16,})$")
    return is_code.any() and filled.str.len_bytes().n_unique() == 1


def _are_mostly_read(values: pl.Series) -> bool:
    """A few words among numbers are slips. Among few distinct numbers, they are categories."""
    n_strays = values.null_count()
    allowed = 0.15 if values.n_unique() > 25 else 0.02
    return n_strays <= allowed * len(values) or (n_strays == 1 and len(values) >= 5)


def _judge_numbers(filled: pl.Series) -> tuple[ColumnType, pl.Series]:
    plain = filled.cast(pl.Float64, strict=False)
    if not plain.null_count():
        dotted = filled.filter(filled.str.contains(".", literal=True))
        if dotted.is_empty() or not dotted.str.contains(r"^-?[1-9]\d{0,2}\.\d{3}$").all():
            return ColumnType("number", "." if len(dotted) else ""), plain
    unit = common_unit(filled)
    style, values = _better_style({mark: parse_numbers(filled, mark, unit) for mark in ".,"})
    return ColumnType("number", style, unit), values


def _judge_dates(filled: pl.Series) -> tuple[ColumnType, pl.Series]:
    style, values = _better_style({order: parse_dates(filled, order) for order in ("dmy", "mdy")})
    return ColumnType("date", style), values


def _better_style(readings: dict[str, pl.Series]) -> tuple[str, pl.Series]:
    """Of two styles, the one that reads more cells, and its values."""
    (style, better), (_, other) = sorted(readings.items(), key=lambda item: item[1].null_count())
    if better.null_count() < other.null_count():
        return style, better
    return "" if better.equals(other) else UNSURE, better


def _guess_mark(cells: pl.Series) -> tuple[str, list[str]]:
    """In 1,234 the comma groups thousands. So does the point in 1.234, if 987 stands beside it."""
    marked = cells.filter(cells.str.contains(r"\d[.,]\d"))
    has_hundreds = cells.str.contains(r"^\D*\d{3}\D*$").sum() > 0.02 * len(cells)
    has_commas = marked.str.contains(",").any()
    if not has_commas and not has_hundreds:
        return ".", []
    mark, other = (".", ",") if has_commas else (",", ".")
    return mark, [
        f"Took the {other!r} in {marked[0].strip()!r} (column {cells.name!r}) to group thousands. "
        f"If it is the decimal mark, add --decimal '{other}'."
    ]


def _guess_order(cells: pl.Series) -> tuple[str, list[str]]:
    """Points mean that the day comes first, and monthly dates fall on the first of the month."""
    day_first, month_first = parse_dates(cells, "dmy"), parse_dates(cells, "mdy")
    example = cells.filter(day_first != month_first)[0].strip()
    if "." in example[:3]:
        return "dmy", []
    for order, dates in ("dmy", day_first), ("mdy", month_first):
        if (dates.dt.day() == 1).all() and dates.dt.year().n_unique() > 1:
            return order, []
    raise InputError(
        f"The dates in column {cells.name!r}, such as {example!r}, could have the day or the "
        "month first. Say which, with --dates dmy or --dates mdy."
    )


def _to_numbers(cells: pl.Series, column_type: ColumnType) -> pl.Series:
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        numbers = cells.cast(pl.Float64)
    elif cells.dtype in (pl.Duration, pl.Time):
        numbers = cells.cast(pl.Duration("us")).cast(pl.Float64) / 1e6
    else:
        numbers = parse_numbers(cells.cast(pl.String), column_type.style or ".", column_type.unit)
    is_finite = numbers.is_finite()
    return numbers if is_finite.all() else numbers.set(~is_finite, None)


def _to_booleans(cells: pl.Series, column_type: ColumnType) -> pl.Series:
    if cells.dtype == pl.Boolean:
        return cells
    written = cells.cast(pl.String)
    spellings = written.unique().drop_nulls()
    truths = fold(spellings).replace_strict(_TRUTH | {"1": True, "0": False}, default=None)
    is_true = written.is_in(spellings.filter(truths).to_list())
    is_read = written.is_in(spellings.filter(truths.is_not_null()).to_list())
    return is_true.set(~is_read.fill_null(False), None)


def _to_dates(cells: pl.Series, column_type: ColumnType) -> pl.Series:
    if cells.dtype == pl.Datetime:
        cells = cells.dt.replace_time_zone(None)
    if cells.dtype in (pl.Date, pl.Datetime):
        return cells.cast(DATETIME)
    written = cells.cast(pl.String)
    dates = parse_dates(written, column_type.style)
    if dates.null_count() > cells.null_count():
        dates = dates.fill_null(from_serial(written.cast(pl.Float64, strict=False)))
    return dates


def _to_text(cells: pl.Series, column_type: ColumnType) -> pl.Series:
    if cells.dtype == pl.Boolean:
        return cells.cast(pl.String).str.to_titlecase()
    return (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String)


def _to_categories(cells: pl.Series, column_type: ColumnType) -> pl.Series:
    return _to_text(cells, column_type).cast(pl.Categorical)


_PARSERS: dict[str, Callable[[pl.Series, ColumnType], pl.Series]] = {
    "number": _to_numbers,
    "boolean": _to_booleans,
    "date": _to_dates,
    "category": _to_categories,
    "text": _to_text,
}
