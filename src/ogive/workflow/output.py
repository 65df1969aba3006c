"""Tables of results, written block by block as CSV or Parquet."""

import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import polars as pl

from ogive.errors import InputError
from ogive.workflow.atomic import check_writable, replacing

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^\s*[+-]?[\d.,]*(\d[eE][+-]?\d+)?\s*%?$"
_CONTROL = r"[\p{Cc}--\n]"


def check_table_path(path: Path | None, inputs: Iterable[Path]) -> None:
    check_writable(path, inputs)
    if path is not None and path.suffix.lower() in {".xlsx", ".xls", ".ods", ".json"}:
        raise InputError(f"Cannot write {path}: name a .csv, .tsv or .parquet file.")


def write_table(blocks: Iterable[pl.DataFrame], path: Path | None) -> None:
    """Write to standard output, or to `path` in the format that its name asks for."""
    if path is None:
        _write_csv(blocks, sys.stdout)
        return
    suffix = path.suffix.lower()
    with replacing(path) as temporary:
        if suffix in {".parquet", ".pq"}:
            _write_parquet(blocks, temporary)
        else:
            with temporary.open("w", encoding="utf-8", newline="") as file:
                _write_csv(blocks, file, separator="\t" if suffix == ".tsv" else ",")


def _write_csv(blocks: Iterable[pl.DataFrame], file: IO[str], separator: str = ",") -> None:
    for number, block in enumerate(blocks):
        for name, dtype in block.schema.items():
            if dtype.is_nested() or dtype == pl.Binary:
                raise InputError(
                    f"Column {name!r} holds {dtype}. Write a .parquet file to keep it."
                )
        block = _without_formulas(block.with_columns(pl.selectors.duration().dt.to_string()))
        text = block.write_csv(include_header=number == 0, separator=separator)
        if file.isatty():
            text = pl.Series([text]).str.replace_all(_CONTROL, "\ufffd").item()
        file.write(text)


def _write_parquet(blocks: Iterable[pl.DataFrame], path: Path) -> None:
    """Polars cannot append to a file, so the blocks wait in files of their own."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        parts = []
        for number, block in enumerate(blocks):
            parts.append(Path(folder, f"{number}.parquet"))
            _sink(block.lazy(), parts[-1])
        _sink(pl.scan_parquet(parts, glob=False), path)


def _sink(rows: pl.LazyFrame, path: Path) -> None:
    try:
        rows.sink_parquet(path)
    except pl.exceptions.ComputeError as error:  # which is how Polars reports a full disk
        raise OSError(str(error).rpartition("IO error: ")[2]) from error


def _without_formulas(table: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run, in the header too."""

    def quoted(text: pl.Expr) -> pl.Expr:
        is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
        return pl.when(is_formula).then("'" + text).otherwise(text)

    header = pl.select(quoted(pl.lit(pl.Series(table.columns)))).to_series()
    return table.select(
        (
            quoted(pl.nth(position).cast(pl.String))
            if dtype in (pl.String, pl.Categorical, pl.Enum)
            else pl.nth(position)
        ).alias(header[position])
        for position, dtype in enumerate(table.dtypes)
    )
