"""Joins the table reader to its features."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ogive.errors import InputError
from ogive.features.tables.categories import Category
from ogive.features.tables.fitting import why_useless
from ogive.features.tables.numbers import Number
from ogive.progress import Progress
from ogive.readers.compressed import is_compressed
from ogive.readers.examples import Examples, Labels, Skipped
from ogive.readers.tables import (
    ReadOptions,
    Schema,
    Table,
    TableReader,
    check_target,
    find_columns,
)
from ogive.readers.tables.names import suggest_columns
from ogive.readers.tables.sources import TypedColumns, open_source, parquet_files
from ogive.report.results import TableFindings
from ogive.spelling import spellings_of
from ogive.workflow.classes import match
from ogive.workflow.dataset import Dataset
from ogive.workflow.kinds import name_of
from ogive.workflow.options import Options
from ogive.workflow.repeats import copied_table_rows, first_equal_rows
from ogive.workflow.splits import Folds
from ogive.workflow.table_effects import find_effects, sample_contributions
from ogive.workflow.table_features import TableFeatures
from ogive.workflow.table_order import check_order
from ogive.workflow.table_readings import read_as
from ogive.workflow.table_reasons import reasons

__all__ = ["check_order", "reasons"]

LARGE_BYTES = 400_000_000
LARGE_CELLS = 50_000_000
# More rows without a label than this are counted by the block, not listed one by one.
_MOST_LISTED = 100


def is_large(data: Any) -> bool:
    """Whether to stream it. Only its size counts, so that every machine gives the same model."""
    if not isinstance(data, Path):
        return False
    if parquet_files(data) and isinstance(source := open_source(data, ReadOptions()), TypedColumns):
        return source.n_rows * len(source.columns) > LARGE_CELLS
    packing = 5 if is_compressed(data) else 1
    return data.is_file() and data.stat().st_size * packing > LARGE_BYTES


def read_training(
    data: Any, options: Options, progress: Progress, columns: list[str] | None = None
) -> Examples:
    """These columns, or else all that are not dropped, and the target."""
    reader, kept = _open_training(data, options)
    table = reader.read(columns or kept, progress=progress)
    check_target(table.frame[_target(table)])
    return next(_labelled([table], reader))


def column_names(data: Any, options: Options) -> list[str]:
    return _open_training(data, options)[0].names


def find_copies(
    dataset: Dataset, data: Any, options: Options, progress: Progress
) -> np.ndarray | None:
    """Rows that are equal but for their ids. A large file is read again if its sample has some."""
    table: Table = dataset.examples.values
    labels, target = dataset.labels.codes, _target(table)
    inputs = pl.DataFrame([c for c in table.frame if c.name != target and not why_useless(c)])
    firsts = copied_table_rows(inputs, labels[dataset.rows], len(dataset.rows) / len(labels))
    if firsts is None or dataset.is_in_memory:
        return firsts

    def fingerprints(blocks: Iterator[Examples]) -> np.ndarray:
        # Each block numbers its categories by itself.
        in_words = pl.selectors.enum().cast(pl.String)
        frames = (block.values.frame[inputs.columns].with_columns(in_words) for block in blocks)
        return pl.concat(frame.hash_rows() for frame in frames).to_numpy()

    found = pass_over(data, options, progress, fingerprints, inputs.columns)
    return first_equal_rows(found, labels)


def pass_over[T](
    data: Any,
    options: Options,
    progress: Progress,
    consume: Callable[[Iterator[Examples]], T],
    columns: list[str] | None = None,
) -> T:
    """What `consume` makes of the training examples in blocks. It may have to start afresh."""
    reader, kept = _open_training(data, options)

    def checked(blocks: Iterator[Table]) -> Iterator[Table]:
        for index, table in enumerate(blocks):
            labels = table.frame[_target(table)]
            if index == 0 and labels.count():
                check_target(labels)
            yield table
        yield replace(table[:0], notices=reader.notices)

    return reader.pass_over(
        columns or kept, progress, lambda blocks: consume(_labelled(checked(blocks), reader))
    )


def fit_features(values: Table, options: Options) -> TableFeatures:
    return TableFeatures.fit(values, options.features, options.degree)


def describe_features(features: TableFeatures) -> str:
    products = features.encoding.products
    return f"{features.name} features" + (" and products of pairs of columns" if products else "")


def restore_features(
    name: str, settings: dict[str, Any], arrays: dict[str, np.ndarray]
) -> TableFeatures:
    return TableFeatures.from_state(settings, arrays)


def read_for(
    features: TableFeatures, data: Any, options: Options, progress: Progress, *, labelled: bool
) -> Iterator[Examples]:
    encoders = features.encoding.encoders
    sizes = {
        each.column: abs(each.mean) + each.scale for each in encoders if isinstance(each, Number)
    }
    return read_by_schema(features.schema, data, options, labelled=labelled, sizes=sizes)


def read_by_schema(
    schema: Schema,
    data: Any,
    options: Options,
    *,
    labelled: bool,
    sizes: dict[str, float] | None = None,
) -> Iterator[Examples]:
    target = schema.target if options.target is None else options.target
    # The model has the kinds of its columns, and a position in --categorical may have moved.
    reading = replace(_reading(options), categorical=())
    reader = TableReader(data, reading, target if labelled else None, schema, sizes)
    if labelled:
        return _labelled(reader.blocks(), reader)
    return (Examples(table, notices=table.notices) for table in reader.blocks())


def check_test(test: Any, values: Table, classes: list[str], options: Options) -> None:
    """Plain features are quick to fit, and need the same columns as those to be chosen."""
    features, labels = TableFeatures.fit(values, "linear", None), list[Labels]()
    for block in read_by_schema(
        features.schema, test, replace(options, target=None), labelled=True
    ):
        assert block.labels is not None
        if not labels:
            check_order(features, classes, block.values, name_of(test))
        labels.append(block.labels)
    match(labels, classes, name_of(test))


def unseen(features: TableFeatures, values: Table) -> dict[str, int]:
    """How many of each column's values training never saw."""
    return {
        encoder.column: encoder.count_unseen(values.frame)
        for encoder in features.encoding.encoders
        if isinstance(encoder, Category)
    }


def carried(examples: Examples, names: list[str]) -> pl.DataFrame:
    """These columns of a block from `read_for`, as they were typed."""
    cells = examples.values.cells
    return cells[find_columns(names, cells.columns)]


def describe(
    model: Any, values: Table, labels: np.ndarray, folds: Folds, progress: Progress
) -> TableFindings:
    """How each column was read, which matter most, and whether one gives the answer away."""
    from ogive.workflow.table_dominance import find_dominant  # Predicting needs no solver.

    progress("Weighing the columns", 0, None)
    sampled = sample_contributions(model.features.encoding, values.frame, model.layers)
    effects = find_effects(model, values.frame, labels, sampled)
    findings = TableFindings(columns=read_as(model.features, values), effects=effects)
    if dominant := find_dominant(model, values, labels, folds, sampled):
        findings["dominant"] = dominant
    return findings


def _reading(options: Options) -> ReadOptions:
    return ReadOptions(
        sheet=options.sheet,
        encoding=options.encoding,
        header=options.header,
        decimal=options.decimal,
        dates=options.dates,
        categorical=options.categorical,
    )


def _open_training(data: Any, options: Options) -> tuple[TableReader, list[str]]:
    """The reader, and the columns that are not dropped."""
    reader = TableReader(data, _reading(options), options.target)
    if reader.target is None:
        raise InputError(
            f"Say which column to predict, with --target. {suggest_columns('', reader.names)}"
        )
    dropped = set(find_columns(options.drop, reader.names))
    return reader, [name for name in reader.names if name not in dropped]


def _target(table: Table) -> str:
    assert table.schema.target is not None
    return table.schema.target


def _labelled(tables: Iterable[Table], reader: TableReader) -> Iterator[Examples]:
    """The rows that have a label."""
    n_blanks = 0
    for table in tables:
        target = _target(table)
        is_blank = table.frame[target].is_null().to_numpy()
        places = table.places[is_blank].tolist()
        n_blanks += len(places)
        runs = [places] if places and n_blanks > _MOST_LISTED else [[place] for place in places]
        skipped = [Skipped(reader.rows.where(run), f"no value in {target}") for run in runs]
        kept = table[np.flatnonzero(~is_blank)] if places else table
        names, codes = spellings_of(kept.frame[target])
        labels = Labels(names.to_list(), codes.to_numpy().astype(np.int32))
        yield Examples(kept, labels, skipped=skipped, notices=table.notices)
