"""Tables with several rows for each subject, such as a patient's visits.

A model can recognise a subject by its id or its measurements. If some of its rows were held out and
others trained on, the figures would be those of remembering subjects, not of judging new ones.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ogive.errors import InputError
from ogive.progress import Progress, silent
from ogive.readers.examples import Examples
from ogive.readers.tables import Table
from ogive.readers.tables.names import find_column, find_columns, simplify
from ogive.workflow import tables
from ogive.workflow.dataset import Dataset
from ogive.workflow.options import Options
from ogive.workflow.repeats import count_disagreements
from ogive.workflow.splits import N_FOLDS

_SUBJECT = re.compile(
    r"((animal|client|customer|donor|employee|household|individual|member|participant|patient"
    r"|person|respondent|speaker|student|subject|subj|user)(id|no|nr|nbr|num|number|code|key|#)?"
    r"|[psu]?id)"
)
_OTHER_ID = re.compile(r"(?i:[\W_]id$|^id[\W_])|[a-z](Id|ID)$")
_FEWEST_SUBJECTS = 20
# With more rows to each value, a name such as type_id is more likely to be a category's.
_MOST_ROWS_OF_ANOTHER_ID = 20


def keep_subjects_together(
    dataset: Dataset, data: Any, test: Any, options: Options, progress: Progress
) -> list[str]:
    """Make each subject one of the dataset's groups, and its id no feature. Returns notices."""
    table: Table = dataset.examples.values
    if options.group is not None:
        name = find_column(options.group, table.schema.names)
    elif (found := _find_subject(dataset, data, options)) and _has_other_inputs(table, found):
        name = found
    else:
        return []
    if name == table.schema.target:
        raise InputError(f"--group takes a column of ids, and {name!r} is the target.")
    is_at_hand = name in table.frame and dataset.is_in_memory
    whole = table if is_at_hand else tables.read_training(data, options, progress, [name]).values
    groups = _first_rows(whole.frame[name])
    if (n_groups := len(np.unique(groups))) < N_FOLDS:
        raise InputError(
            f"--group needs {N_FOLDS} different ids or more, and {name!r} has {n_groups}."
        )
    dataset.groups = groups
    narrowed = replace(table, frame=table.frame.drop(name, strict=False))
    dataset.examples = replace(dataset.examples, values=narrowed)
    purpose = ", so the figures are for new ones" if test is None else " in cross-validation"
    notice = f"Rows with the same {name!r} were held out together{purpose}."
    if options.group is None and name in table.frame:
        notice += " It was left out of the model: --categorical keeps it."
    if test is None:
        return [notice]
    reading = replace(options, target=table.schema.target, drop=(), categorical=())
    return [notice, *_known_in_test(whole.frame[name], test, reading)]


def _known_in_test(ids: pl.Series, test: Any, options: Options) -> list[str]:
    known = ids.drop_nulls().unique().cast(pl.String).implode()

    def count(name: str, blocks: Iterator[Examples]) -> float:
        found = (block.values.frame[name] for block in blocks)
        return sum(each.cast(pl.String).is_in(known).sum() for each in found)

    with suppress(InputError):  # A test set need not have ids.
        name = find_column(ids.name, tables.column_names(test, options))
        if n_rows := tables.pass_over(test, options, silent, partial(count, name), [name]):
            found = f"Test rows whose {name!r} is in training too: {n_rows:,}."
            return [f"{found} They may flatter the figures."]
    return []


def _has_other_inputs(table: Table, name: str) -> bool:
    return bool(set(table.frame.columns) - {name, table.schema.target})


def _find_subject(dataset: Dataset, data: Any, options: Options) -> str | None:
    table: Table = dataset.examples.values
    others = {table.schema.target, *find_columns(options.categorical, table.schema.names)}
    names = [name for name in table.schema.names if name not in others and _may_be_id(name)]
    for name in (name for name in names if name in table.frame):
        if _names_subjects(table.frame[name], dataset.labels.codes[dataset.rows]):
            return name
    # Leaving an id out does not stop a model from recognising its subject.
    if (dropped := [name for name in names if name not in table.frame]) and (
        block := _first_block(data, options, dropped)
    ):
        assert block.labels is not None
        ids = block.values.frame
        return next((n for n in dropped if _names_subjects(ids[n], block.labels.codes)), None)
    return None


def _first_block(data: Any, options: Options, columns: list[str]) -> Examples | None:
    """None if they cannot be read, which may be why they were dropped."""
    try:
        return tables.pass_over(data, options, silent, next, columns)
    except InputError:
        return None


def _may_be_id(name: str) -> bool:
    return bool(_SUBJECT.fullmatch(simplify(name)) or _OTHER_ID.search(name))


def _names_subjects(ids: pl.Series, labels: np.ndarray) -> bool:
    """Whether many ids recur, each with a class of its own."""
    n_ids = ids.n_unique()
    if not _FEWEST_SUBJECTS <= n_ids < len(ids):
        return False
    if len(ids) > _MOST_ROWS_OF_ANOTHER_ID * n_ids and not _SUBJECT.fullmatch(simplify(ids.name)):
        return False
    if (ids.head(1000).cast(pl.String).str.count_matches(" ") > 1).any():  # An email's subject.
        return False
    n_differing, by_chance = count_disagreements(_first_rows(ids), labels)
    return n_differing + 1 < by_chance / 10


def _first_rows(ids: pl.Series) -> np.ndarray:
    """For each row, the first with its id. A row without one stands alone."""
    frame = pl.DataFrame({"id": ids}).with_row_index("row")
    first = pl.when(pl.col("id").is_null()).then("row").otherwise(pl.col("row").min().over("id"))
    return frame.select(first).to_series().to_numpy()
