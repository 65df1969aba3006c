"""Settling the decimal mark and the order of day and month, where a column alone cannot."""

from collections import Counter

import polars as pl

from ogive.errors import InputError
from ogive.readers.tables.dates import parse_dates
from ogive.readers.tables.numbers import parse_numbers
from ogive.readers.tables.table import ColumnType, ReadOptions

UNSURE = "?"
"""The style of a column that reads equally well in two ways, such as 1,234 or 01/02/2024."""


def better_style(readings: dict[str, pl.Series]) -> tuple[str, pl.Series]:
    """Of two styles, the one that reads more cells, and its values."""
    (style, better), (_, other) = sorted(readings.items(), key=lambda item: item[1].null_count())
    if better.null_count() < other.null_count():
        return style, better
    return "" if better.equals(other) else UNSURE, better


def settle_styles(
    sample: pl.DataFrame,
    types: dict[str, ColumnType],
    known: dict[str, ColumnType],
    sizes: dict[str, float],
    options: ReadOptions,
    has_semicolons: bool,
) -> tuple[dict[str, ColumnType], list[str]]:
    """The types with a style each, and notices.

    An option decides first, then the column's cells, the other columns, training, and a guess.
    `sizes` says about how large the `known` numbers were.
    """
    types, notices = dict(types), []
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
