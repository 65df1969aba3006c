"""`ogive.summarize`: from arrays, a data frame or a file to a table of odds ratios."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ogive import inference
from ogive.errors import InputError
from ogive.inference import Sample, Summary
from ogive.inference.inputs import Column
from ogive.inference.sample import array_sample
from ogive.progress import Progress, silent
from ogive.workflow.classes import position_of
from ogive.workflow.kinds import as_input


def summarize(
    X: Any,
    y: Any = None,
    *,
    target: str | int | None = None,
    columns: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    reference: Mapping[str, Any] | None = None,
    event: Any = None,
    reference_class: Any = None,
    weights: Any = None,
    offset: Any = None,
    cluster: Any = None,
    errors: str = "classical",
    method: str = "auto",
    level: float = 0.95,
    progress: Progress = silent,
    sheet: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    dates: str | None = None,
) -> Summary:
    """Fit a logistic regression with no penalty, and give each term's error, test and odds ratio.

    Args:
        X: An array or sparse array with a row per example, a data frame, or a table's path.
        y: A label per row, or the name of the table's column that holds them.
        target: Another name for `y`, as in `ogive.train`.
        columns: The table's terms, such as ["age", "sex", "age:sex"]. By default, every column.
        categorical: Columns of numbers that are codes.
        reference: The level against which a category is coded, such as {"rank": 4}.
        event: Of two classes, the one whose odds are modelled. By default, the last in order.
        reference_class: The class against which the others are set. By default, the first.
        weights: How many times each row counts. Like the next two, an array or a column's name.
        offset: Added to each row's log-odds against the reference class.
        cluster: Groups of rows that are not independent. This makes the errors clustered.
        errors: "classical" or "robust".
        method: "auto" turns to Firth's method under separation, and "firth" always uses it.
        level: That of the intervals.
        progress: Told how long work is going.
        sheet, encoding, header, decimal, dates: How to read a file, as in `ogive.train`.
    """
    if (y is None) == (target is None):
        raise InputError("Give the labels once: as y, or as target='a column's name'.")
    given = {"target": target if y is None else y}
    given |= {"weights": weights, "offset": offset, "cluster": cluster}
    roles = {role: _as_column(role, value) for role, value in given.items() if value is not None}
    arrays = {role: column for role, column in roles.items() if isinstance(column, Column)}
    reading = {
        "sheet": sheet,
        "encoding": encoding,
        "header": header,
        "decimal": decimal,
        "dates": dates,
    }
    options = {"columns": columns, "categorical": categorical, "reference": reference, **reading}
    for_tables = [name for name, value in options.items() if value is not None]
    for_tables += [role for role in roles if role not in arrays]
    X = as_input(X.to_frame() if hasattr(X, "to_frame") else X)
    if not _is_table(X):
        if for_tables:
            raise InputError(
                f"X is an array, so {for_tables[0]}= cannot refer to a table's columns."
            )
        sample = array_sample(X, arrays)
    elif not for_tables and (names := _names_if_all_numbers(X)):
        sample = array_sample(X.to_numpy(), arrays, names)
    else:
        from ogive.workflow.summary_tables import read_sample  # Arrays never wait for Polars.

        sample = read_sample(
            X, roles, columns, categorical or [], reference or {}, reading, progress
        )
    sample = sample.against(_reference_class(sample, event, reference_class))
    return inference.summarize(sample, method, errors, level, progress)


def _as_column(role: str, value: Any) -> Column | str:
    """Values under their own name if they have one; or the name of a column still to be read."""
    if isinstance(value, str | int):
        return str(value)
    name = getattr(value, "name", None)
    return Column(name if name and isinstance(name, str) else role, value)


def _is_table(X: Any) -> bool:
    # Asking a lazy frame itself for its columns would set it to work.
    return isinstance(X, Path) or hasattr(type(X), "columns")


def _names_if_all_numbers(table: Any) -> list[str] | None:
    """A frame of numbers is an array with names: it needs no reading, and often no copy."""
    if not hasattr(table, "to_numpy"):
        return None
    names = list(map(str, table.columns))
    are_numbers = all(
        dtype.kind in "iuf"
        if isinstance(dtype, np.dtype)
        else hasattr(dtype, "is_float") and dtype.is_numeric()
        for dtype in table.dtypes
    )
    return names if are_numbers and len(set(names)) == len(names) else None


def _reference_class(sample: Sample, event: Any, reference_class: Any) -> int:
    classes = sample.classes
    if event is None:
        if reference_class is None:
            return 0
        return position_of(str(reference_class), classes, "The reference class")
    if len(classes) > 2 or reference_class is not None:
        raise InputError(
            f"{sample.target!r} has {len(classes)} classes. Choose the reference class or, with "
            "two classes only, the event instead."
        )
    return 1 - position_of(str(event), classes, "The event")
