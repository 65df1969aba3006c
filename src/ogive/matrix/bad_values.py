"""Finding the column that holds a value which cannot be computed with."""

from typing import NoReturn

import numpy as np

from ogive.arrays import to_numpy
from ogive.errors import InputError
from ogive.matrix.base import LocalMatrix, Matrix, Sums
from ogive.matrix.products import multiply

# A few values that outweigh the rest by this much leave the rest no digits, even in float64.
WIDEST_RANGE = 1e14


class UnusableColumn(InputError):
    """X holds a value that cannot be computed with. A caller may know the column's name."""

    def __init__(self, column: int | str, problem: str) -> None:
        super().__init__(column, problem)
        self.column, self.problem = column, problem

    def __str__(self) -> str:
        return f"Input X contains {self.problem} in column {self.column!r}."


def _extremes(part: LocalMatrix) -> tuple[None, Sums]:
    found = []
    for rows in part.blocks() if part.shape[0] else []:
        block = abs(part.rows(rows, np.float64))
        if part.is_sparse:
            found.append(block.max(axis=0).toarray())
        else:
            found.append(to_numpy(block).max(axis=0))
    return None, ([np.max(found, axis=0)] if found else [],)


def refuse_values(matrix: Matrix) -> NoReturn:
    """Name the column that made a sum overflow or turn to NaN. Sound data never pays for this."""
    sizes = np.max(matrix.sweep(_extremes)[1][0], axis=0)
    column = int(sizes.argmax())  # The first NaN, if there is one.
    size = sizes[column]
    if np.isnan(size):
        raise UnusableColumn(column, "NaN (a missing value)")
    raise UnusableColumn(column, "infinity" if np.isinf(size) else f"too large a value, {size:g},")


def check_range(matrix: Matrix, column: int) -> None:
    """Refuse a column that holds a fill value, such as 1e36, among values of ordinary size."""
    picker = np.arange(matrix.shape[1]) == column

    def read_column(part: LocalMatrix) -> tuple[None, Sums]:
        return None, ([to_numpy(multiply(part, picker, np.float64))],)

    sizes = abs(np.concatenate(matrix.sweep(read_column)[1][0]))
    if sizes.max() > WIDEST_RANGE * sizes.min(initial=np.inf, where=sizes > 0):
        raise UnusableColumn(column, f"too large a value beside the others, {sizes.max():g},")
