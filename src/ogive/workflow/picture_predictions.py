"""What only the predictions of pictures have: a note on the doubtful ones, and sorting."""

import os
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ogive.errors import InputError
from ogive.features.pretrained import PretrainedFeatures
from ogive.features.protocol import Features
from ogive.readers.examples import Examples
from ogive.readers.pictures.archives import is_archive
from ogive.workflow.notices import warn
from ogive.workflow.sorting import sort_into


def gather_single_pictures(inputs: list[Any]) -> list[Any]:
    """Make one list of each run of single pictures, so that they are read in full batches."""

    def is_single(data: Any) -> bool:
        return not (isinstance(data, Path) and (data.is_dir() or is_archive(data)))

    if len(inputs) == 1:
        return inputs
    gathered: list[Any] = []
    for are_single, run in groupby(inputs, is_single):
        members = list(run)
        gathered += [members] if are_single else members
    return gathered


def with_notes(
    table: pl.DataFrame, block: Examples, features: Features, is_unsure: np.ndarray
) -> pl.DataFrame:
    """Add a `note`, and the `path` in bytes, since a file's name need not be text."""
    notes: list[str | None] = ["unsure" if unsure else None for unsure in is_unsure]
    # Distances between raw pixels say little about what pictures show, so they flag nothing.
    if isinstance(features, PretrainedFeatures):
        for row in np.flatnonzero(features.familiarity.is_unfamiliar(block.values)).tolist():
            notes[row] = "unfamiliar"
    for row, reason in block.unreadable.items():
        notes[row] = f"unreadable: {reason}"
    paths = [*map(os.fsencode, block.sources)] if block.sources else [None] * len(block)
    is_read = ~pl.int_range(pl.len()).is_in(list(block.unreadable))
    return table.with_columns(
        pl.when(is_read).then(pl.exclude("source")),
        pl.Series("note", notes, pl.String),
        pl.Series("path", paths, pl.Binary),
    )


def finish(blocks: Iterable[pl.DataFrame], folder: Path | None) -> pl.DataFrame:
    """The whole table, once its pictures are sorted into `folder`, if there is one."""
    table = pl.concat(blocks)
    readable = table.drop_nulls("prediction")
    if folder is not None:
        _sort(readable, folder)
    if len(readable) < len(table):
        warn(f"{len(table) - len(readable):,} of {len(table):,} pictures could not be read.")
    return table.drop("path") if table["note"].count() else table.drop("path", "note")


def _sort(table: pl.DataFrame, folder: Path) -> None:
    if table["path"].has_nulls():
        raise InputError("--sort-into copies files, and these pictures are an array.")
    names = table.select(pl.when(pl.col("note").is_null()).then("prediction")).to_series()
    sort_into(folder, [*map(os.fsdecode, table["path"])], names.to_list())
    warn(f"Copied {len(names):,} pictures into {folder}, {names.null_count():,} of them as unsure.")
