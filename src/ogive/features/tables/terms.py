"""The terms of texts: every word, every pair of neighbours, and every long number's shape.

Texts repeat themselves, so each distinct stretch between spaces is searched once. From there on
words are numbers, and a term is one number that holds those of its words.
"""

from typing import NamedTuple

import polars as pl

from ogive.spelling import spellings_of

# Chinese and Japanese put no spaces between words, so each of their characters is one.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_WORD = rf"[{_UNSPACED}]|[\p{{L}}\p{{M}}--[{_UNSPACED}]]+|\d+|[\p{{Sc}}\p{{So}}!?%@]"


class Terms(NamedTuple):
    """
    Attributes:
        found: A `row` and a `key` for each time that a term occurs.
        words: Gives each word its number. Zero is "", which pads a term of one word.
    """

    found: pl.DataFrame
    words: pl.Enum

    def spell(self, keys: pl.Series) -> pl.Series:
        words = self.words.categories
        first, second = words.gather(keys // len(words)), words.gather(keys % len(words))
        return (first + " " + second).str.strip_suffix(" ")

    def keys(self, parts: pl.DataFrame) -> pl.Series:
        """The keys of terms from `split_terms`, or null where these texts lack one of its words."""
        first, second = (part.cast(self.words, strict=False).to_physical() for part in parts)
        return first.cast(pl.UInt64) * len(self.words.categories) + second


def split_terms(terms: list[str]) -> pl.DataFrame:
    """Each term's first and second word."""
    parts = pl.Series(terms, dtype=pl.String).str.extract_groups(r"^(<.*|\S+) ?(.*)$")
    return parts.struct.unnest()


def find_terms(texts: pl.Series) -> Terms:
    stretches = texts.cast(pl.String).str.split(" ").to_frame("stretch").with_row_index("row")
    stretches = stretches.explode("stretch").drop_nulls()
    distinct, places = spellings_of(stretches["stretch"])
    within = distinct.str.normalize("NFKC").str.to_lowercase().str.extract_all(_WORD)
    spellings = pl.Series([""]).append(within.explode().drop_nulls().unique())
    shapes = _shapes(spellings)
    words = pl.Enum(pl.concat([spellings, shapes.drop_nulls().unique()]))

    numbers = within.cast(pl.List(words)).to_physical().gather(places)
    found = stretches.select("row", word=numbers).explode("word").drop_nulls()
    row, word, size = pl.col("row"), pl.col("word").cast(pl.UInt64), len(words.categories)
    pair = pl.when(row == row.shift(-1)).then(word * size + word.shift(-1))
    shape = pl.lit(shapes.cast(words).to_physical().cast(pl.UInt64)).gather(word)
    kinds = [found.select(row, key=key).drop_nulls() for key in (word * size, pair, shape * size)]
    return Terms(pl.concat(kinds), words)


def _shapes(words: pl.Series) -> pl.Series:
    """One phone number is never seen again, but eleven digits in a row are."""
    shape = pl.format("<{} digits>", words.str.len_chars())
    return pl.select(pl.when(words.str.contains(r"^\d{3}")).then(shape)).to_series()
