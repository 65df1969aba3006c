"""When two spellings of a value mean the same."""

from collections.abc import Collection

import polars as pl

TRUTH = {
    word: word[0] in "ty1" for word in ("true", "false", "yes", "no", "t", "f", "y", "n", "1", "0")
}

_TYPOGRAPHIC = {"’": "'", "‘": "'", "“": '"', "”": '"', "–": "-", "—": "-"}


def _tidied(texts: pl.Expr) -> pl.Expr:
    spaced = texts.str.replace_all(r"[\s\x00]{2,}|[\s\x00--[ ]]", " ").str.strip_chars()
    return spaced.str.replace(r"^(-?\d+)[.,]0{1,2}$", "${1}")


_TIDY = _tidied(pl.first().str.normalize("NFC"))
_FOLD = (
    _tidied(pl.first().str.normalize("NFKC"))
    .str.to_lowercase()
    .str.replace_many(_TYPOGRAPHIC)
    .str.replace(r"(\w)\.$", "${1}")
)


def tidy(texts: pl.Series) -> pl.Series:
    """Each text as it is shown: single spaces, composed accents, and 12 for 12.0 or 12,0."""
    return texts.to_frame().select(_TIDY).to_series()


def fold(texts: pl.Series) -> pl.Series:
    """Each text without its case, width, typographic punctuation or closing full stop."""
    return texts.to_frame().select(_FOLD).to_series()


def are_yes_and_no(words: Collection[str]) -> bool:
    """Whether folded words are spellings of both answers. T, F and N are three classes."""
    initials = {word[0] for word in words if word in TRUTH}
    are_paired = all((yes in initials) == (no in initials) for yes, no in ("yn", "tf", "10"))
    return are_paired and all(word in TRUTH for word in words)


def spellings_of(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The distinct texts, and each row's position among them, so that each is worked on once."""
    if not isinstance(texts.dtype, pl.Enum):
        texts = texts.cast(pl.Enum(texts.unique().drop_nulls()))
    return texts.dtype.categories, texts.to_physical()  # type: ignore[attr-defined]
