"""Lengths of time that are written in several parts: 2h 50m, 1 day, 3:35:27, 4:06.1, PT1M22S."""

import polars as pl

from ogive.readers.tables.units import TIMES

_AMOUNT = r"[0-9]+(?:\.[0-9]+)?"
_PARTS = ("year", "month", "week", "day", "hour", "minute", "second")
_WORDS = {
    part: "|".join(word for word, size in TIMES.items() if size == TIMES[part]) for part in _PARTS
}
_DURATION = (
    r"(?i)^(?<minus>-?)(?:PT?)?"
    + "".join(rf"(?:(?<{part}>{_AMOUNT}) ?(?:{_WORDS[part]})s?[,T]? ?)?" for part in _PARTS)
    + r"\+?(?:(?:(?<h>[0-9]+):)?(?<m>[0-9]+):(?<s>[0-5][0-9](?:\.[0-9]+)?))?$"
)
# Neither a plain number with its unit nor a time of day looks like any of these.
_TELLING = r"(?i)^PT\d|\d ?[a-z]+,? ?\+?\d|^(?:2[5-9]|[3-9]\d|\d{3,}):|^\d+:\d\d\."


def parse_durations(cells: pl.Series) -> pl.Series:
    """Each cell's seconds, or null where it is no duration. Two fields of a clock are m:ss."""
    parts = cells.str.strip_chars().str.extract_groups(_DURATION).struct.unnest()
    amounts = [pl.col(part).cast(pl.Float64) * TIMES[part] for part in (*_PARTS, "h", "m", "s")]
    words, clock = pl.sum_horizontal(amounts[:-3]), pl.sum_horizontal(amounts[-3:])
    # Python and pandas write minus one hour as "-1 day, 23:00:00".
    is_offset = pl.col("day").is_not_null()
    negated = -words + pl.when(is_offset).then(clock).otherwise(-clock)
    seconds = pl.when(pl.col("minus") == "-").then(negated).otherwise(words + clock)
    return parts.select(pl.when(pl.coalesce(amounts).is_not_null()).then(seconds)).to_series()


def are_durations(cells: pl.Series) -> bool:
    """Whether more cells than slips would explain can be nothing else."""
    telling = cells.filter(cells.str.contains(_TELLING))
    return len(telling) > 0 and parse_durations(telling).count() > 0.02 * len(cells)
