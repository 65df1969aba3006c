"""Numbers as people write them: 1,234.5 and 1.234,5, $12, (12), 12 kg."""

import polars as pl

from ogive.readers.tables.durations import are_durations, parse_durations
from ogive.readers.tables.units import CURRENCY, ONES, SECONDS, TIMES, factor, without_multiple
from ogive.spelling import spellings_of

MISSING_WORDS = [
    *["", "-", "--", "---", "–", "—", ".", "..", "...", "?", "na", "n/a", "n.a.", "n.a", "<na>"],
    *["nan", "nat", "nil", "none", "null", "\\n", "missing", "unknown", "#n/a"],
    *["#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"],
]

BOUND = r"^[<>≤≥~≈]|\+$"
"""Marks a number that is a limit or a guess: <0.5, 90+."""

_WRITTEN = (
    rf"^(?:[<>]=?|[≤≥~≈])? ?(?<open>[(+-]?) ?(?<before>{CURRENCY})? ?(?<sign>[(-]?)"
    r"(?<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?(?:[eE][+-]?\d+)?)"
    r"\+? ?(?<after>(?:sq\.? )?[%°\p{Sc}\p{L}][\p{L}/]{0,9}[23.]?|/(?:5|10|100))?"
    r"(?<close>[)-]?)(?:\+|\**)$"
)


def is_missing_word(cells: pl.Series) -> pl.Series:
    """Whether each cell says that it has no number or date."""
    return cells.str.strip_chars().str.to_lowercase().is_in(MISSING_WORDS).fill_null(True)


def parse_numbers(cells: pl.Series, mark: str = ".", unit: str = "") -> pl.Series:
    """Each cell's number, or null where it is none under this decimal mark and unit."""
    # Polars reads plain numbers at speed. Each later step sees only the cells that are left.
    plain = cells.str.replace_many([".", ","], ["?", "."]) if mark == "," else cells
    numbers = plain.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        numbers = plain.str.strip_chars().cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        rows = (numbers.is_null() & cells.is_not_null()).arg_true()
        spellings, places = spellings_of(cells[rows])
        numbers = numbers.scatter(rows, _parse_written(spellings, mark, unit).gather(places))
    return numbers


def common_unit(cells: pl.Series) -> str:
    """The unit that stands beside most numbers, if any does."""
    if are_durations(cells):
        return SECONDS
    units = _split(cells).filter(pl.col("digits").is_not_null())["unit"]
    if units.n_unique() > 1:
        units = units.replace({unit: without_multiple(unit) for unit in units.unique()})
    written = units.filter(units != "")
    commonest = str(written.mode().min() or "")
    if ONES in written and factor(commonest, ONES):
        return ONES
    # A format may leave the unit off zeros, but a few "12A" among numbers are no unit.
    return commonest if _factors(written, commonest).count() > 0.6 * len(units) else ""


def _factors(written: pl.Series, unit: str) -> pl.Series:
    factors = {own: factor(own, unit) for own in written.unique()}
    return written.replace_strict(factors, default=None, return_dtype=pl.Float64)


def _split(cells: pl.Series) -> pl.DataFrame:
    text = cells.str.normalize("NFKC").str.strip_chars()
    text = text.str.replace_many(["−", "–", "’"], ["-", "-", "'"])
    parts = text.str.extract_groups(_WRITTEN).struct.unnest()
    unit = pl.concat_str("before", "after", ignore_nulls=True)
    return parts.with_columns(unit=unit.str.replace(r"(\p{L}{3})s$", "${1}"))  # 1 day, 2 days


def _parse_written(cells: pl.Series, mark: str, unit: str) -> pl.Series:
    grouping = "[.' ]" if mark == "," else "[,' ]"
    # Groups of two are India's: 12,34,567.
    whole = rf"\d*|[1-9]\d{{0,2}}(?:{grouping}\d{{3}}|,\d\d)*{grouping}\d{{3}}"
    digits = pl.col("digits")
    is_valid = digits.str.contains(rf"^(?:{whole})(?:[{mark}]\d*)?(?:[eE].*)?$")
    size = digits.str.replace_all(grouping, "").str.replace(",", ".").cast(pl.Float64, strict=False)
    is_negative = pl.concat_str("open", "sign", "close").str.contains(r"-|\(\)")
    number = pl.when(is_negative).then(-size).otherwise(size)
    parts = _split(cells)
    numbers = parts.select(pl.when(is_valid).then(number)).to_series()
    numbers *= _factors(parts["unit"], unit)
    if unit in TIMES and numbers.null_count():
        numbers = numbers.fill_null(parse_durations(cells) / TIMES[unit])
    return numbers
