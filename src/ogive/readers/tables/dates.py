"""Dates as people write them: 2024-01-31, 31/01/2024 13:45, Jan 31, 2024."""

from datetime import datetime

import numpy as np
import polars as pl

from ogive.spelling import spellings_of

DATETIME = pl.Datetime("us")
DAY_ZERO = "1899-12-31"
FIRST_YEAR = 1970
"""Two digits stand for a year from this one on, unless a column's dates say otherwise."""

# A zone is left aside, since the hour on the local clock is what tells of behaviour.
_DAY_AND_CLOCK = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?<day>.{6,20}?)"
    r"(?:(?:[T:_]|,? +(?:at )?)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))?"
    r" ?(?<half>[ap]m)? ?(?:Z|UTC|[a-z]{1,3}T)?(?:[+-]\d\d:?\d*)?)?$"
)
# As in "Sat Nov 9 03:47:35 +0000 2019".
_YEAR_LAST = r"^(.+?) (\d\d:\d\d:\d\d)(?: \S+)? (\d{4})$"
_SHAPES = {
    r"\d{4} \d\d? \d\d?": "%Y %m %d",
    r"(?:19|20)\d\d \d\d": "%Y %m",
    r"\d\d? (?:19|20)\d\d": "%m %Y",
    r"\d\d? \d\d? \d{4}": "{order} %Y",
    r"\d\d? [a-z]{3} \d{4}": "%d %b %Y",
    r"[a-z]{3} \d\d? \d{4}": "%b %d %Y",
    r"[a-z]{3} (?:1[89]|20)\d\d": "%b %Y",
    r"(?:19|20)\d\d [a-z]{3}": "%Y %b",
    r"\d{4} [a-z]{3} \d\d?": "%Y %b %d",
}
_QUARTERS = {"q1": "jan", "q2": "apr", "q3": "jul", "q4": "oct"}


def parse_dates(cells: pl.Series, order: str = "dmy", first_year: int = FIRST_YEAR) -> pl.Series:
    """Each cell's moment, or null where it is none. `order` is "dmy" or "mdy"."""
    spellings, rows = spellings_of(cells)
    if spellings.str.contains(r"^\d{4}-\d\d-\d\d$").all():
        return spellings.str.to_date("%Y-%m-%d", strict=False).cast(DATETIME).gather(rows)
    # A time of day alone falls on a spreadsheet's day zero.
    written = spellings.str.strip_chars().str.replace(r"^(\d\d?:)", DAY_ZERO + " ${1}")
    written = written.str.replace(_YEAR_LAST, "${1} ${3} ${2}")
    parts = written.str.extract_groups(_DAY_AND_CLOCK).struct.unnest()
    hour, half = pl.col("hour").cast(pl.Int64, strict=False), pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    minute, second = (pl.col(part).cast(pl.Float64, strict=False) for part in ("minute", "second"))
    seconds = (3600 * hour + 60 * minute + second.fill_null(0)).fill_null(0)
    clock = pl.duration(microseconds=(1e6 * seconds).round().cast(pl.Int64))
    days = _parse_days(parts["day"], order, first_year)
    return parts.select(days + clock).to_series().gather(rows)


def first_year(dates: pl.Series) -> int:
    """Where the century turns for a column's two-digit years: in the widest gap between them.

    So births in 55 and 05 are fifty years apart, and so are loans that end in 05 and 55.
    """
    years = np.unique(dates.dt.year().drop_nulls() % 100)
    if not len(years):
        return FIRST_YEAR
    gaps = np.diff(years, append=years[0] + 100)
    return 1900 + int(years[gaps.argmax()] + (gaps.max() + 1) // 2) % 100


def from_serial(numbers: pl.Series) -> pl.Series:
    """The dates that a spreadsheet holds as counts of days, from 1927 to 2119."""
    days = pl.first()
    moment = pl.lit(datetime(1899, 12, 30)) + pl.duration(
        seconds=(days * 86400).round().cast(pl.Int64, strict=False)
    )
    is_plausible = days.is_between(10_000, 80_000)
    return numbers.to_frame().select(pl.when(is_plausible).then(moment)).to_series()


def _parse_days(days: pl.Series, order: str, first_year: int) -> pl.Series:
    spellings, rows = spellings_of(days)
    words = (
        spellings.str.to_lowercase()
        .str.replace(r"(\d)(?:st|nd|rd|th)\b", "${1}")
        .str.replace(r"^([a-z]{3})-(\d\d)$", "1 ${1} ${2}")  # a spreadsheet's month: Nov-19
        .str.replace_many(_QUARTERS)
        .str.replace(r"([a-z]{3})[a-z]*", " ${1} ")
        .str.replace_all(r"[-/., 年月日]+", " ")
        .str.strip_chars()
    )
    words = _with_centuries(words, first_year)
    day = pl.first()
    day_and_month = "%m %d" if order == "mdy" else "%d %m"
    readings = [
        pl.when(day.str.contains(f"^{shape}$"))
        .then(day.str.to_titlecase())
        .str.to_date(pattern.format(order=day_and_month), strict=False)
        for shape, pattern in _SHAPES.items()
    ]
    dates = words.to_frame().select(pl.coalesce(readings).cast(DATETIME)).to_series()
    return dates.gather(rows)


def _with_centuries(words: pl.Series, first_year: int) -> pl.Series:
    start, year = pl.col("start"), pl.col("year").cast(pl.Int64, strict=False)
    parts = words.str.extract_groups(r"^(?<start>\d\d? \w+ )(?<year>\d\d)$").struct.unnest()
    whole = pl.concat_str(start, (year - first_year) % 100 + first_year)
    return parts.select(whole).to_series().fill_null(words)
