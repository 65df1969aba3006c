"""Parquet files that the workers of a Dask cluster read, encode and keep.

Only a bounded sample of the rows comes to this machine, with each row's label and score.
"""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ogive.errors import InputError, import_extra
from ogive.features.protocol import Features
from ogive.matrix import as_matrix
from ogive.matrix.products import stack_rows
from ogive.network import Layer
from ogive.progress import Progress, silent
from ogive.readers.examples import Examples, Labels, Skipped, join_labels
from ogive.readers.tables import ReadOptions, Schema, join_tables
from ogive.readers.tables.sources import TypedColumns, open_source, parquet_files, unreadable
from ogive.workflow import tables
from ogive.workflow.dataset import Dataset
from ogive.workflow.kinds import name_of
from ogive.workflow.options import Options
from ogive.workflow.scoring import score_matrix
from ogive.workflow.streaming import sample_bound, survey

distributed = import_extra("distributed", "dask")
dask = import_extra("dask", "dask")
dask_array = import_extra("dask.array", "dask")

PART_CELLS = 5_000_000
_CONNECT_SECONDS = 10


@dataclass
class ClusterDataset(Dataset):
    """`parts` are Dask's promises of lazy frames, with `lengths` labelled rows each."""

    parts: list[Any]
    lengths: list[int]
    options: Options

    def encode(self, features: Features) -> Any:
        values = self.examples.values
        example = features.transform(values[:1])
        shared = dask.delayed(partial(_encode, features, values.schema, self.options))
        blocks = [
            dask_array.from_delayed(shared(part), (length, example.shape[1]), example.dtype)
            for part, length in zip(self.parts, self.lengths, strict=True)
            if length
        ]
        return as_matrix(dask_array.concatenate(blocks))

    def place(self, per_row: np.ndarray) -> Any:
        return dask_array.from_array(per_row, (tuple(filter(None, self.lengths)),)).persist()

    def score(self, layers: list[Layer], matrix: Any) -> np.ndarray:
        scores, _ = matrix.sweep(lambda part: (score_matrix(layers, part), (0,)))
        return np.concatenate(dask.compute(*scores))


def read_on_cluster(data: Any, options: Options, cleanup: ExitStack, progress: Progress) -> Dataset:
    if not (isinstance(data, Path) and parquet_files(data)):
        raise InputError(f"--scheduler needs Parquet files, and {name_of(data)} is not that.")
    source = open_source(data.resolve(), ReadOptions())
    assert isinstance(source, TypedColumns)
    cleanup.enter_context(_connected(str(options.scheduler), data))

    progress("Reading on the cluster", 0, None)
    part_rows = max(PART_CELLS // len(source.columns), 1)
    firsts = range(0, max(source.n_rows, 1), part_rows)
    frame = dask.delayed(source.frame, traverse=False)
    parts = [frame.slice(first, part_rows) for first in firsts]
    share = min(sample_bound(len(source.columns)) / max(source.n_rows, 1), 1)
    # The columns' types are settled once, here, so that all workers read alike.
    glimpses = [dask.delayed(_glimpse)(part, share, seed) for seed, part in enumerate(parts)]
    schema = tables.read_training(pl.concat(dask.compute(*glimpses)), options, silent).values.schema

    look = dask.delayed(partial(_survey, schema, options, share))
    names = [f"the part of {data} that starts at row {first + 1:,}" for first in firsts]
    surveys = dask.compute(*map(look, parts, firsts, names, strict=True))
    labels, samples, rows = zip(*surveys, strict=True)
    lengths = [len(part.codes) for part in labels]
    sample = Examples(
        join_tables([sample.values for sample in samples]),
        skipped=[entry for sample in samples for entry in sample.skipped],
        notices=[notice for sample in samples for notice in sample.notices],
    )
    kept = np.concatenate([*map(np.add, rows, np.cumsum([0, *lengths[:-1]]), strict=True)])
    return ClusterDataset(join_labels(list(labels)), sample, kept, parts, lengths, options)


@contextmanager
def _connected(address: str, data: Path) -> Iterator[None]:
    """What goes wrong on the cluster while this lasts becomes an error that the user can act on."""
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        if not client.nthreads():
            logging.getLogger("ogive").info("Waiting for a worker: dask worker %s", address)
        try:
            yield
        except pl.exceptions.PolarsError as error:
            raise unreadable(data, error) from error
        except (CancelledError, distributed.KilledWorker) as error:
            raise InputError(f"The cluster at {address} gave up the work: {error}") from error


def _glimpse(part: pl.LazyFrame, share: float, seed: int) -> pl.DataFrame:
    return part.collect().sample(fraction=share, seed=seed)


def _blocks(schema: Schema, options: Options, part: pl.LazyFrame) -> Iterator[Examples]:
    return tables.read_by_schema(schema, part, replace(options, target=None), labelled=True)


def _survey(
    schema: Schema, options: Options, share: float, part: pl.LazyFrame, first: int, name: str
) -> tuple[Labels, Examples, np.ndarray]:
    def placed(text: str) -> str:
        return text.replace("the data frame", name)

    rng = np.random.default_rng([options.seed, first])
    try:
        labels, sample, rows = survey(_blocks(schema, options, part), rng, share)
    except InputError as error:
        raise InputError(placed(str(error))) from error
    skipped = [Skipped(placed(source), reason) for source, reason in sample.skipped]
    return labels, replace(sample, skipped=skipped, notices=[*map(placed, sample.notices)]), rows


def _encode(features: Features, schema: Schema, options: Options, part: pl.LazyFrame) -> Any:
    blocks = _blocks(schema, options, part)
    return stack_rows([features.transform(block.values) for block in blocks])
