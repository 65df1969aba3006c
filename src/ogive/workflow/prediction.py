"""The table of predictions: a row for every input."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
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

    def check(self, model: Model) -> None:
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
    model: Model, inputs: Sequence[Any], request: Request, progress: Progress = silent
) -> Iterator[pl.DataFrame]:
    """The table in blocks that share their columns, so that it never has to fit in memory."""
    request.check(model)
    if not inputs:
        raise InputError("There is nothing to predict: the list is empty.")
    inputs = [input_for(model.kind, data) for data in inputs]
    if model.kind != "pictures":
        return _ranked(_blocks(model, inputs, request, progress), model.classes, request)
    from ogive.workflow.picture_predictions import finish, gather_single_pictures

    blocks = _blocks(model, gather_single_pictures(inputs), request, progress)
    return iter([finish(_ranked(blocks, model.classes, request), request.sort_into)])


def _blocks(
    model: Model, inputs: list[Any], request: Request, progress: Progress
) -> Iterator[pl.DataFrame]:
    notices: list[str] = []
    for data in inputs:
        n_done = 0
        for block, scores in scored_blocks(model, data, request.reading, progress, notices, False):
            sources = pl.int_range(n_done + 1, n_done + 1 + len(block), eager=True)
            if block.sources is not None:
                names = [name.encode(errors="backslashreplace").decode() for name in block.sources]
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
    model: Model, block: Examples, sources: pl.Series, chances: np.ndarray, request: Request
) -> pl.DataFrame:
    kind = module_for(model.kind)
    predicted = decide(chances, request.threshold)
    table = pl.DataFrame(
        {"source": sources, "prediction": pl.Series(model.classes).gather(predicted)}
        | {f"p_{name}": chances[:, code] for code, name in enumerate(model.classes)}
    )
    if model.kind == "pictures":
        from ogive.workflow.picture_predictions import with_notes

        confidence = chances[np.arange(len(block)), predicted]
        return with_notes(table, block, model.features, confidence < (request.min_confidence or 0))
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


def _ranked(
    blocks: Iterator[pl.DataFrame], classes: list[str], request: Request
) -> Iterator[pl.DataFrame]:
    """The same blocks or, with `top`, one that holds their best rows."""
    if request.top is None:
        return blocks
    ranking, best = _ranking(classes, request.rank_by), list[pl.DataFrame]()
    for block in blocks:
        rows = pl.concat([*best, block])
        rows = rows.sort(ranking, descending=True, nulls_last=True, maintain_order=True)
        best = [rows[: request.top]]
    return iter(best)


def _ranking(classes: list[str], rank_by: str | None) -> pl.Expr:
    """A class's probability: the one asked for, the second of two, or else each row's likeliest."""
    first = 2  # the position of the first probability in the table
    if rank_by is not None:
        return pl.nth(first + position_of(rank_by, classes, "--rank-by"))
    if len(classes) == 2:
        warn(f"Ranking by the probability of {classes[1]!r}. --rank-by chooses another class.")
        return pl.nth(first + 1)
    return pl.max_horizontal(pl.nth(range(first, first + len(classes))))
