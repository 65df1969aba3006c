"""LIBSVM files: a line per example, with its label and then `index:value` pairs."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path

import numpy as np
import polars as pl

from ogive.errors import InputError
from ogive.readers.compressed import opened
from ogive.readers.examples import Examples, Labels

INDEX_LIMIT = 2**31 - 1
_BLOCK_CHARACTERS = 2**23
_open = partial(opened, mode="rt", encoding="utf-8-sig", errors="replace")
_PAIR = re.compile(r"\d:[\d.+-]")
_NUMBER = re.compile(r"[+-]?[\d.]+")
_LINE = re.compile(r"\s*[\w.+,-]*(\s+(qid|\d+):[\d.,eE+-]+)+\s*(#.*)?")


def is_libsvm(path: Path) -> bool:
    """Whether most of the first lines that hold more than a label have the format's shape."""
    try:
        with _open(path) as file:
            lines = file.read(2**16).replace("\0", "").splitlines()
    except InputError, OSError:
        return False
    lines = [line for line in lines if len(line.partition("#")[0].split()) > 1][:20]
    return sum(bool(_LINE.fullmatch(line.strip())) for line in lines) > len(lines) / 2


def read_libsvm(path: Path, *, labelled: bool) -> Iterator[Examples]:
    """Blocks of examples. Column j holds index j, and every block has room for any index."""
    first_line = 1
    with _open(path) as file:
        while lines := file.readlines(_BLOCK_CHARACTERS):
            if "\0" in lines[0]:
                raise InputError(f"{path} is UTF-16 or not text. Save it as UTF-8.")
            n_titles = _count_titles(lines) if first_line == 1 else 0
            block = _parse(lines[n_titles:], first_line + n_titles, path, labelled)
            title = f"Skipped the title of {path}, down to line {n_titles}."
            yield replace(block, notices=[title]) if n_titles else block
            first_line += len(lines)


def _count_titles(lines: list[str]) -> int:
    """The lines above the first pair, down to the last that is more than a label or a comment."""
    above = list(takewhile(lambda line: not _PAIR.search(line), lines))
    below = lines[len(above) :]
    labels = {line.split()[0] for line in below if line.strip()} if above else set()
    texts = [line.partition("#")[0].strip() for line in above if below]
    is_title = [text and text not in labels and not _NUMBER.fullmatch(text) for text in texts]
    return max((count for count, is_one in enumerate(is_title, 1) if is_one), default=0)


def _parse(lines: list[str], first_line: int, path: Path, labelled: bool) -> Examples:
    from scipy import sparse  # not at the top: `is_libsvm` runs before every small prediction

    def refuse_any(faults: pl.DataFrame, problem: str) -> None:
        if len(faults):
            line, text = faults.select("line", "text").row(0)
            raise InputError(f"{path}, line {line}: {text[:40].strip()!r} {problem}.")

    text = pl.col("text")
    rows = (
        pl.DataFrame({"text": lines})
        .with_row_index("line", first_line)
        .with_columns(text.str.replace_all(r"#.*|qid:\d+|\x1a", ""))
        .filter(text.str.contains(r"\S"))
        .with_row_index("row")
        .with_columns(label=text.str.extract(r"^\s*([^\s:]+)(\s|$)"))
    )
    pairs = (
        rows.lazy()
        .select("row", "line", text.str.replace(r"^\s*[^\s:]+(\s|$)", "").str.extract_all(r"\S+"))
        .explode("text")
        .drop_nulls()
        .with_columns(pair=text.str.splitn(":", 2))
        .with_columns(
            index=pl.col("pair").struct[0].cast(pl.Int64, strict=False),
            value=pl.col("pair").struct[1].cast(pl.Float64, strict=False),
        )
        .collect()
    )
    index = pl.col("index")
    is_sound = (index >= 0) & pl.col("value").is_finite()
    refuse_any(pairs.filter(~is_sound.fill_null(False)), "is not an index:value pair of numbers")
    refuse_any(pairs.filter(index >= INDEX_LIMIT), f"is past the last index, {INDEX_LIMIT - 1:,}")
    places = pairs["row"].to_numpy().astype(np.int32), pairs["index"].to_numpy().astype(np.int32)
    values = sparse.csr_array((pairs["value"].to_numpy(), places), shape=(len(rows), INDEX_LIMIT))
    if values.nnz < len(pairs):
        refuse_any(pairs.filter(pl.struct("row", "index").is_duplicated()), "repeats an index")
    if not labelled:
        return Examples(values)
    refuse_any(rows.filter(pl.col("label").is_null()), "has no label")
    refuse_any(rows.filter(pl.col("label").str.contains(",")), "has several labels, not one")
    # "+1", "1" and "1.0" are one class.
    names = rows["label"].str.replace(r"^\+?(-?\d+)(\.0*)?$", "$1")
    return Examples(values, Labels.from_text(names))
