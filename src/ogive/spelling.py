"""When two spellings of a value mean the same."""

import polars as pl


def tidy(texts: pl.Series) -> pl.Series:
    """Each text as it is shown: single spaces, composed accents, and 12 for 12.0."""
    return (
        texts.str.normalize("NFC")
        .str.replace_all(r"[\s\x00]+", " ")
        .str.strip_chars()
        .str.replace(r"^(-?\d+)\.0{1,2}$", "${1}")
    )


def fold(texts: pl.Series) -> pl.Series:
    """Each text without its case, width, typographic punctuation or closing full stop."""
    return (
        tidy(texts.str.normalize("NFKC"))
        .str.to_lowercase()
        .str.replace_many(["’", "‘", "“", "”", "–", "—"], ["'", "'", '"', '"', "-", "-"])
        .str.replace(r"(\w)\.$", "${1}")
    )
