"""Noticing that a table without a header has its columns in another order than training's."""

import numpy as np
import polars as pl

from ogive.errors import InputError
from ogive.features.tables.categories import Category
from ogive.features.tables.numbers import Number, as_numbers
from ogive.readers.tables import Table
from ogive.readers.tables.reader import ORDER_ADVICE
from ogive.spelling import fold
from ogive.workflow.table_features import TableFeatures

# A misfit is a mean squared standard score, so it is about 1 for a column in its own place.
_ODD = 4.0
_WORST = 25.0
_FEWEST_ROWS = 3


def check_order(features: TableFeatures, classes: list[str], table: Table, source: str) -> None:
    """Refuse columns that would fit far better in each other's places.

    Values that have merely drifted fit no other place, or find it taken.
    """
    encoding, frame = features.encoding, table.frame
    if table.schema.has_header or len(frame) < _FEWEST_ROWS:
        return
    if found := _misplaced_labels(table.cells, features.schema.target, classes):
        raise InputError(
            f"The labels seem to be in {found} of {source}, and the model learned them in "
            f"{features.schema.target}. {ORDER_ADVICE}"
        )
    numbers = [each for each in encoding.encoders if isinstance(each, Number)]
    categories = [each for each in encoding.encoders if isinstance(each, Category)]
    for encoders, misfits in (
        (numbers, _number_misfits(numbers, frame)),
        (categories, _category_misfits(categories, frame)),
    ):
        if swap := _clearest_move(misfits):
            found, learned = (encoders[index].column for index in swap)
            raise InputError(
                f"The values in {found} of {source} look like those that the model learned in "
                f"{learned}. {ORDER_ADVICE}"
            )


def _misplaced_labels(
    cells: pl.DataFrame | None, target: str | None, classes: list[str]
) -> str | None:
    """A column of nothing but the classes, if the target's place holds too many values for them."""
    if cells is None or target not in cells.columns:
        return None
    names, head = set(fold(pl.Series(classes))), cells.head(1000)
    if fold(head[target]).n_unique() <= 2 * len(names) + 1:
        return None
    return next((column.name for column in head if set(fold(column.unique())) <= names), None)


def _number_misfits(encoders: list[Number], frame: pl.DataFrame) -> np.ndarray:
    """How ill each column (a row of the result) fits each encoder."""
    columns = [np.ma.masked_invalid(as_numbers(frame[each.column])) for each in encoders]
    means = np.array([each.mean for each in encoders])
    scales = np.array([each.scale for each in encoders])
    misfits = np.ones((len(encoders), len(encoders)))
    with np.errstate(over="ignore"):
        for row, values in enumerate(columns):
            if values.count():
                misfits[row] = ((values.mean() - means) / scales) ** 2 + (
                    values.std() / scales
                ) ** 2
    return misfits.clip(max=_WORST)


def _category_misfits(encoders: list[Category], frame: pl.DataFrame) -> np.ndarray:
    def misfit(name: str, encoder: Category) -> float:
        return _WORST * encoder.count_unseen(frame[name].to_frame(encoder.column)) / len(frame)

    misfits = _WORST * (1 - np.eye(len(encoders)))
    for row, own in enumerate(encoders):
        if misfit(own.column, own) > _ODD:
            misfits[row] = [misfit(own.column, encoder) for encoder in encoders]
    return misfits


def _clearest_move(misfits: np.ndarray) -> tuple[int, int] | None:
    """A column and its better place, if the best order is far better than the present one."""
    present = misfits.diagonal()
    if not (present > _ODD).any():
        return None
    from scipy.optimize import linear_sum_assignment

    # A column stays where it is unless moving gains something.
    columns, places = linear_sum_assignment(misfits - np.eye(len(misfits)))
    best, has_moved = misfits[columns, places], columns != places
    if present[has_moved].sum() <= max(3 * best[has_moved].sum(), 2 * _ODD):
        return None
    column = int((present - best).argmax())
    return column, int(places[column])
