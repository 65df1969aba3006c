"""Judging what each column holds, and how it is written."""

from collections import Counter

import numpy as np
import polars as pl

from ogive.errors import InputError
from ogive.readers.tables.dates import first_year, parse_dates
from ogive.readers.tables.numbers import BOUND, common_unit, is_missing_word, parse_numbers
from ogive.readers.tables.table import ColumnType, ReadOptions
from ogive.readers.tables.units import SECONDS, in_learned_unit
from ogive.spelling import TRUTH

UNSURE = "?"
"""The style of a column that reads equally well in two ways, such as 1,234 or 01/02/2024."""

STATED_CATEGORY = ColumnType("category", UNSURE)
"""A column that the user calls categories, which may turn out to be numbers."""

TARGET = ColumnType("category", "labels")

_NUMBER = ColumnType("number")
# Postcodes have leading zeros, and card numbers more digits than a float can hold.
_CODE = r"^(?:0\d{3,}|\d{16,})$"
_FIGURE_FIRST = (
    r"^(?:\W{0,3}|[A-Z]{1,3}[\p{Sc} ]?|(?:R[sp]|kr)\W{0,2}|(?:\p{L}{3,9}\W{1,2}){1,2})\d"
)
# Beside these, NA is North America or Namibia.
_REGION = r"^(?:[A-MO-Z][A-Z]|EMEA|APAC|LATAM)$"
_THOUSANDS_POINT = r"^-?[1-9]\d{0,2}\.\d{3}$"


def judge_types(
    sample: pl.DataFrame,
    known: dict[str, ColumnType],
    sizes: dict[str, float],
    options: ReadOptions,
    has_semicolons: bool,
) -> tuple[dict[str, ColumnType], list[str]]:
    """Each column's type, with notices. A `known` column keeps its kind, but not its style.

    `sizes` says about how large the known numbers are.
    """
    plain = _plain_numbers(
        [cells for cells in sample if known.get(cells.name, _NUMBER).kind == "number"]
    )
    types = {
        cells.name: plain.get(cells.name) or _judge(cells, known.get(cells.name))
        for cells in sample
    }
    notices = []
    for kind, chosen in ("number", options.decimal), ("date", options.dates):
        columns = {name: found for name, found in types.items() if found.kind == kind}
        shown = Counter(found.style for found in columns.values() if found.style not in UNSURE)
        usual = max(shown, key=shown.__getitem__, default="")
        for name, found in columns.items():
            learned = known[name].style if name in known else ""
            if kind == "number" and found.style == UNSURE and learned and name in sizes:
                learned = _likelier_mark(sample[name], learned, found.unit, sizes[name])
            style = chosen or found.style.strip(UNSURE) or usual or learned
            if not style and found.style == UNSURE and kind == "date":
                style = _guess_order(sample[name])
            elif not style and found.style == UNSURE:
                style, notice = _guess_mark(sample[name].drop_nulls(), has_semicolons)
                notices += notice
            types[name] = found._replace(style=style)
    return types, notices


def _plain_numbers(columns: list[pl.Series]) -> dict[str, ColumnType]:
    """The columns that hold numbers beyond doubt. Judging them together keeps wide tables quick."""
    columns = [cells for cells in columns if cells.dtype == pl.String]
    if not columns:
        return {}
    cells = pl.concat(columns, rechunk=True).str.strip_chars().fill_null("")
    is_unread = cells.cast(pl.Float64, strict=False).is_null() & ~is_missing_word(cells)
    has_point = cells.str.contains(r"\.\d")

    def anywhere(is_true: pl.Series) -> np.ndarray:
        return np.asarray(is_true.to_numpy().reshape(len(columns), -1).any(axis=1))

    shows_point = anywhere(has_point & ~cells.str.contains(_THOUSANDS_POINT))
    is_doubtful = (
        anywhere(is_unread | cells.str.contains(_CODE)) | anywhere(has_point) & ~shows_point
    )
    return {
        column.name: ColumnType("number", "." if shows_point[index] else "")
        for index, column in enumerate(columns)
        if not is_doubtful[index]
    }


def _judge(cells: pl.Series, known: ColumnType | None) -> ColumnType:
    if cells.dtype != pl.String:
        return _judge_typed(cells, known)
    filled = cells.filter(~is_missing_word(cells)).str.strip_chars()
    if known is None:
        return _judge_text(cells, filled)
    if known.kind == "number":
        return _judge_numbers(filled, in_learned_unit(common_unit(filled), known.unit))[0]
    if known.kind == "date":
        return _judge_dates(filled)[0]._replace(first_year=known.first_year)
    if known not in (STATED_CATEGORY, TARGET):
        return known
    if len(filled) and filled.str.contains(r"^-?[\d.]+$").all():
        return ColumnType("category", "codes")
    is_plain = known == STATED_CATEGORY or filled.str.contains(_REGION).any()
    return ColumnType("category") if is_plain else TARGET


def _judge_typed(cells: pl.Series, known: ColumnType | None) -> ColumnType:
    """A column of a data frame or a Parquet file that does not hold text."""
    unit = SECONDS if cells.dtype == pl.Duration else ""
    if known:
        return known._replace(
            style="", unit=in_learned_unit(unit, known.unit) if known.unit else ""
        )
    if (kind := _kind_of(cells.dtype)) == "date":
        return ColumnType(kind, first_year=first_year(cells))
    return ColumnType(kind, unit=unit)


def _kind_of(dtype: pl.DataType) -> str:
    if dtype == pl.Boolean:
        return "boolean"
    if dtype in (pl.Date, pl.Datetime):
        return "date"
    return "number" if dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Null else "category"


def _judge_text(cells: pl.Series, filled: pl.Series) -> ColumnType:
    if filled.str.contains(_FIGURE_FIRST).sum() > len(filled) / 2 and not _are_codes(filled):
        column_type, values = _judge_numbers(filled, common_unit(filled))
        if not _are_mostly_read(filled, values):
            column_type, values = _judge_dates(filled)
        if _are_mostly_read(filled, values):
            return column_type
    written = cells.drop_nulls().str.strip_chars()
    written = written.filter(written != "")
    if written.str.to_lowercase().is_in(list(TRUTH)).all():
        return ColumnType("boolean")
    n_words, n_distinct = (
        written.str.count_matches(" ").sum() / len(written) + 1,
        written.n_unique(),
    )
    is_varied = n_distinct > len(written) / 2 and (n_words >= 3 or len(written) >= 50)
    return ColumnType("text" if is_varied or (n_words >= 5 and n_distinct > 100) else "category")


def _are_codes(filled: pl.Series) -> bool:
    return filled.str.contains(_CODE).any() and filled.str.len_bytes().n_unique() == 1


def _are_mostly_read(filled: pl.Series, values: pl.Series) -> bool:
    """A few words among numbers are slips, and one that recurs says why a number is missing.

    Among few distinct numbers, words and bounds such as 3+ are categories.
    """
    is_stray = values.is_null()
    if values.n_unique() > 25:
        allowed = 0.4 if filled.filter(is_stray).n_unique() <= 3 else 0.15
    else:
        allowed, is_stray = 0.02, is_stray | filled.str.contains(BOUND)
    n_strays = is_stray.sum()
    return n_strays <= allowed * len(values) or (n_strays == 1 and len(values) >= 5)


def _judge_numbers(filled: pl.Series, unit: str) -> tuple[ColumnType, pl.Series]:
    style, values = _better_style({mark: parse_numbers(filled, mark, unit) for mark in ".,"})
    return ColumnType("number", style, unit), values


def _judge_dates(filled: pl.Series) -> tuple[ColumnType, pl.Series]:
    style, values = _better_style({order: parse_dates(filled, order) for order in ("dmy", "mdy")})
    return ColumnType("date", style, first_year=first_year(values)), values


def _better_style(readings: dict[str, pl.Series]) -> tuple[str, pl.Series]:
    """Of two styles, the one that reads more cells, and its values."""
    (style, better), (_, other) = sorted(readings.items(), key=lambda item: item[1].null_count())
    if better.null_count() < other.null_count():
        return style, better
    return "" if better.equals(other) else UNSURE, better


def _likelier_mark(cells: pl.Series, learned: str, unit: str, size: float) -> str:
    """The mark of training, unless it makes 6068 of 6,068 where numbers are about 6."""
    other = ".,".replace(learned, "")
    as_learned, otherwise = (
        abs(parse_numbers(cells, mark, unit)).sum() for mark in (learned, other)
    )
    return other if as_learned > max(otherwise, 30 * size * cells.count()) else learned


def _guess_mark(cells: pl.Series, has_semicolons: bool) -> tuple[str, list[str]]:
    """The mark in 1.234 groups thousands if 987 stands beside it. Semicolons hint at 1,5."""
    example = cells.filter(cells.str.contains(r"\d[.,]\d"))[0].strip()
    shown, other = (",", ".") if "," in example else (".", ",")
    has_hundreds = cells.str.contains(r"^\D*\d{3}\D*$").sum() > 0.02 * len(cells)
    is_grouping = has_hundreds or (shown == "," and not has_semicolons)
    if shown == "." and not is_grouping and not has_semicolons:
        return ".", []
    mark, role = (other, "to group thousands") if is_grouping else (shown, "as the decimal mark")
    return mark, [
        f"Took the {shown!r} in {example!r} (column {cells.name!r}) {role}. "
        f"If that is wrong, add --decimal '{shown if is_grouping else other}'."
    ]


def _guess_order(cells: pl.Series) -> str:
    """Points mean that the day comes first, and monthly dates fall on the first of the month."""
    day_first, month_first = parse_dates(cells, "dmy"), parse_dates(cells, "mdy")
    example = cells.filter(day_first != month_first)[0].strip()
    if "." in example[:3]:
        return "dmy"
    for order, dates in ("dmy", day_first), ("mdy", month_first):
        if (dates.dt.day() == 1).all() and dates.dt.year().n_unique() > 1:
            return order
    raise InputError(
        f"The dates in column {cells.name!r}, such as {example!r}, could have the day or the "
        "month first. Say which, with --dates dmy or --dates mdy."
    )
