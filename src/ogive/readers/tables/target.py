"""Telling a column of classes from an id or a measurement."""

import polars as pl

from ogive.errors import InputError


def check_target(labels: pl.Series) -> None:
    """Refuse a column of categories that names rows or measures them, rather than classing them."""
    levels = labels.drop_nulls().unique().cast(pl.String)
    n_labelled = len(labels) - labels.null_count()
    if not n_labelled:
        raise InputError(f"The target {labels.name!r} is empty.")
    numbers = levels.str.replace_all(r"[,\s\p{Sc}%]", "").cast(pl.Float64, strict=False)
    are_numbers = numbers.null_count() <= 0.1 * len(levels)
    has_fractions = are_numbers and levels.str.contains(r"[.,]").any()
    counts = labels.drop_nulls().alias("label").value_counts()["count"].to_numpy()
    is_distinct = len(levels) > max(0.5 * n_labelled, 4)
    # Numbered classes, however many, each have several rows; a measurement thins out in its tails.
    is_thin = len(levels) > 20 and (counts < 5).mean() > 0.1 and counts.max() > 3 * counts.min()
    figures = f"{len(levels):,} different values in {n_labelled:,} rows"
    if is_distinct and not has_fractions and (not are_numbers or len(levels) > 0.98 * n_labelled):
        raise InputError(
            f"The target {labels.name!r} is an id or free text, not a class: it has {figures}. "
            "Choose a column that sorts the rows into a few groups."
        )
    if are_numbers and (is_distinct or is_thin or (has_fractions and len(levels) > 12)):
        raise InputError(
            f"The target {labels.name!r} is a measurement, not a class: it has {figures}. "
            "Ogive predicts classes, so cut it into bands, such as high and low."
        )
