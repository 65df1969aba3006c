"""Tables larger than memory: one pass for the labels and a sample, another to encode to disk."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import gettempdir
from typing import Any

import numpy as np

from ogive.errors import InputError
from ogive.matrix.spool import Spool
from ogive.progress import Progress
from ogive.readers.examples import Examples, Labels, Skipped, join_labels
from ogive.readers.tables import join_tables
from ogive.workflow import tables
from ogive.workflow.classes import check_count
from ogive.workflow.dataset import Dataset
from ogive.workflow.options import Options

# The sample that features are learned from holds at most this much, and at least half of it.
SAMPLE_ROWS = 200_000
SAMPLE_CELLS = 3_000_000
# The first rows of each class are kept whatever their luck, so that the sample lacks no class.
_ALWAYS_KEPT = 20


@dataclass
class StreamedDataset(Dataset):
    path: Path
    options: Options
    progress: Progress
    cleanup: ExitStack

    def encode(self, features: Any) -> Any:
        spool = self.cleanup.enter_context(Spool())
        n_done, n_rows = 0, len(self.labels.codes)
        for block in tables.read_for(
            features, self.path, self.options, self.progress, labelled=True
        ):
            try:
                spool.append(features.transform(block.values))
            except OSError as error:
                raise InputError(
                    f"The encoded rows cannot be kept in {gettempdir()}: {error.strerror}. "
                    "Set TMPDIR to a folder with more room."
                ) from error
            n_done += len(block)
            self.progress("Encoding", n_done, n_rows)
        if n_done != n_rows:
            raise InputError(f"{self.path} changed while it was being read.")
        return spool.matrix()


def read_streamed(path: Path, options: Options, cleanup: ExitStack, progress: Progress) -> Dataset:
    labels, sample, rows = tables.pass_over(
        path, options, progress, lambda blocks: survey(blocks, np.random.default_rng(options.seed))
    )
    return StreamedDataset(labels, sample, rows, path, options, progress, cleanup)


def sample_bound(n_columns: int) -> int:
    return max(min(SAMPLE_ROWS, SAMPLE_CELLS // n_columns), 1)


def survey(
    blocks: Iterable[Examples], rng: np.random.Generator, share: float = 1.0
) -> tuple[Labels, Examples, np.ndarray]:
    """Every row's label, a random sample of at most `share` of the rows, and which rows those are.

    Each row draws a lot, and is kept while its lot is below `share`, which halves whenever the
    sample outgrows its bound. So every row has the same chance, however the file is sorted.
    """
    labels: list[Labels] = []
    kept: list[tuple[Any, np.ndarray, np.ndarray]] = []  # values, row numbers and lots
    skipped: list[Skipped] = []
    notices: dict[str, None] = {}
    seen: Counter[str] = Counter()
    for block in blocks:
        assert block.labels is not None
        rows = seen.total() + np.arange(len(block))
        lots = _draw_lots(block.labels, seen, rng)
        check_count(len(seen))
        labels.append(block.labels)
        skipped += block.skipped
        notices |= dict.fromkeys(block.notices)
        kept.append(_below(share, block.values, rows, lots))
        bound = sample_bound(block.values.shape[1]) + _ALWAYS_KEPT * len(seen)
        while sum(len(part[1]) for part in kept) > bound:
            share /= 2
            kept = [_below(share, *part) for part in kept]
    values, row_numbers, _ = zip(*kept, strict=True)
    sample = Examples(join_tables(list(values)), skipped=skipped, notices=list(notices))
    return join_labels(labels), sample, np.concatenate(row_numbers)


def _draw_lots(labels: Labels, seen: Counter[str], rng: np.random.Generator) -> np.ndarray:
    """A lot for each row, which is 0 for the first of each class. Adds the rows to `seen`."""
    lots = rng.random(len(labels.codes))
    counts = np.bincount(labels.codes)
    for code in np.flatnonzero(counts):
        name = labels.names[code]
        if seen[name] < _ALWAYS_KEPT:
            lots[np.flatnonzero(labels.codes == code)[: _ALWAYS_KEPT - seen[name]]] = 0
        seen[name] += int(counts[code])
    return lots


def _below(
    share: float, values: Any, rows: np.ndarray, lots: np.ndarray
) -> tuple[Any, np.ndarray, np.ndarray]:
    lucky = np.flatnonzero(lots < share)
    return values[lucky], rows[lucky], lots[lucky]
