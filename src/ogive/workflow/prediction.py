"""The table of predictions: a row for every input."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ogive import loss
from ogive.errors import InputError
from ogive.progress import Progress, silent
from ogive.readers.examples import Examples
from ogive.workflow.classes import position_of
from ogive.workflow.kinds import KINDS, input_for, module_for, name_of
from ogive.workflow.metrics import check_threshold, decide
from ogive.workflow.notices import warn
from ogive.workflow.options import Options
from ogive.workflow.scoring import scored_blocks

if TYPE_CHECKING:
    from ogive.workflow.model import Model

N_REASONS = 3


@dataclass(frozen=True, kw_only=True)
class Request:
    """One field for each option of `ogive predict`."""

    threshold: float | None = None
    keep: Sequence[str] = ()
    top: int | None = None
    rank_by: str | None = None
    explain: bool = False
    min_confidence: float | None = None
    sort_into: Path | None = None
    reading: Options = field(default_factory=Options)

    def check(self, model: "Model") -> None:
        check_threshold(self.threshold, model.classes)
        if model.kind != "tables" and (self.keep or self.explain):
            raise InputError(f"--keep and --explain are for tables, not {KINDS[model.kind]}.")
        if model.kind != "pictures" and (self.sort_into or self.min_confidence is not None):
            raise InputError("--sort-into and --min-confidence are for pictures.")
        if self.explain and len(model.layers) > 1:
            raise InputError("--explain needs a model without hidden layers.")
        if self.top is not None and self.top < 1:
            raise InputError("--top must be at least 1.")
        if self.rank_by is not None and self.top is None:
            raise InputError("--rank-by goes with --top.")
        if not 0 <= (self.min_confidence or 0) <= 1:
            raise InputError("--min-confidence is a probability, from 0 to 1.")


def prediction_blocks(
    model: "Model", inputs: Sequence[Any], request: Request, progress: Progress = silent
) -> Iterator[pl.DataFrame]:
    """The table in blocks that share their columns, so that it never has to fit in memory."""
    request.check(model)
    inputs = [input_for(model.kind, data) for data in inputs]
    if model.kind == "pictures" and len(inputs) > 1:
        inputs = _gather_single_pictures(inputs)
    paths: dict[str, str] = {}
    blocks = _blocks(model, inputs, request, progress, paths)
    if request.top is not None:
        blocks = iter([_top(blocks, request.top, _ranking(model.classes, request.rank_by))])
    if model.kind != "pictures":
        return blocks
    table = pl.concat(blocks)
    if request.sort_into is not None:
        _sort_pictures(table, paths, request.sort_into)
    if n_unreadable := table["prediction"].null_count():
        warn(f"{n_unreadable:,} of {len(table):,} pictures could not be read.")
    return iter([table if table["note"].count() else table.drop("note")])


def _gather_single_pictures(inputs: list[Any]) -> list[Any]:
    """Make one list of each run of single pictures, so that they are read in full batches."""
    from ogive.readers.pictures.archives import is_archive

    def is_single(data: Any) -> bool:
        return not (isinstance(data, Path) and (data.is_dir() or is_archive(data)))

    gathered: list[Any] = []
    for are_single, run in groupby(inputs, is_single):
        members = list(run)
        gathered += [members] if are_single else members
    return gathered


def _blocks(
    model: "Model", inputs: list[Any], request: Request, progress: Progress, paths: dict[str, str]
) -> Iterator[pl.DataFrame]:
    """Adds to `paths` the file behind each source, whose name need not be valid Unicode."""
    notices: list[str] = []
    for data in inputs:
        n_done = 0
        for block, scores in scored_blocks(model, data, request.reading, progress, notices, False):
            sources = pl.int_range(n_done + 1, n_done + 1 + len(block), eager=True)
            if block.sources is not None:
                names = [name.encode(errors="backslashreplace").decode() for name in block.sources]
                paths.update(zip(names, block.sources, strict=True))
                sources = pl.Series(names, dtype=pl.String)
            elif len(inputs) > 1:
                sources = f"{name_of(data)}:" + sources.cast(pl.String)
            n_done += len(block)
            yield _table(model, block, sources, loss.probabilities(scores), request)
        if not n_done:
            raise InputError(f"There is nothing to predict in {name_of(data)}.")
    for notice in notices:
        warn(notice)


def _table(
    model: "Model", block: Examples, sources: pl.Series, chances: np.ndarray, request: Request
) -> pl.DataFrame:
    kind = module_for(model.kind)
    predicted = decide(chances, request.threshold)
    table = pl.DataFrame(
        {"source": sources, "prediction": pl.Series(model.classes).gather(predicted)}
        | {f"p_{name}": chances[:, code] for code, name in enumerate(model.classes)}
    )
    if model.kind == "pictures":
        confidence = chances[np.arange(len(block)), predicted]
        notes = np.full(len(block), None, dtype=object)
        notes[confidence < (request.min_confidence or 0)] = "unsure"
        notes[kind.unfamiliar(model.features, block.values)] = "unfamiliar"
        return _with_notes(table, notes.tolist(), block.unreadable)
    if request.keep:
        kept = kind.carried(block, list(dict.fromkeys(request.keep)))
        table = table.hstack(
            kept.rename({name: f"input_{name}" for name in table.columns}, strict=False)
        )
    if request.explain:
        reasons = [[*row, *[None] * N_REASONS] for row in kind.reasons(model, block.values)]
        table = table.with_columns(
            pl.Series(f"reason_{place + 1}", [row[place] for row in reasons], pl.String)
            for place in range(N_REASONS)
        )
    return table


def _with_notes(
    table: pl.DataFrame, notes: list[str | None], unreadable: dict[int, str]
) -> pl.DataFrame:
    """Add the notes, and blank the predictions of the rows that only hold a place."""
    for row, reason in unreadable.items():
        notes[row] = f"unreadable: {reason}"
    is_read = ~pl.int_range(pl.len()).is_in(list(unreadable))
    return table.with_columns(
        pl.when(is_read).then(pl.exclude("source")), pl.Series("note", notes, pl.String)
    )


def _ranking(classes: list[str], rank_by: str | None) -> pl.Expr:
    """A class's probability: the one asked for, the second of two, or else each row's likeliest."""
    first = 2  # the position of the first probability in the table
    if rank_by is not None:
        return pl.nth(first + position_of(rank_by, classes, "--rank-by"))
    if len(classes) == 2:
        warn(f"Ranking by the probability of {classes[1]!r}. --rank-by chooses another class.")
        return pl.nth(first + 1)
    return pl.max_horizontal(pl.nth(range(first, first + len(classes))))


def _top(blocks: Iterable[pl.DataFrame], n: int, ranking: pl.Expr) -> pl.DataFrame:
    best = None
    for block in blocks:
        both = block if best is None else pl.concat([best, block])
        best = both.sort(ranking, descending=True, nulls_last=True, maintain_order=True).head(n)
    assert best is not None
    return best


def _sort_pictures(table: pl.DataFrame, paths: dict[str, str], folder: Path) -> None:
    from ogive.workflow.sorting import sort_into

    readable = table.drop_nulls("prediction")
    if not all(Path(paths.get(source, "")).is_file() for source in readable["source"]):
        raise InputError("--sort-into copies files, and these pictures are an array.")
    names = readable.select(pl.when(pl.col("note").is_null()).then("prediction")).to_series()
    sort_into(folder, [paths[source] for source in readable["source"]], names.to_list())
    warn(f"Copied {len(names):,} pictures into {folder}, {names.null_count():,} of them as unsure.")
