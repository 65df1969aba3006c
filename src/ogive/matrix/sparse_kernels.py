"""Loops over compressed rows: row r has the `values` and `columns` from `starts[r]` on.

Indices are cast to unsigned, which spares Numba its check for negative ones.
"""

import numpy as np

from ogive.arrays import Array
from ogive.matrix.compiled import kernel


@kernel
def count_columns(columns: Array, counts: Array) -> None:
    for column in columns:
        counts[np.uint64(column)] += 1


@kernel
def repeats_a_column(columns: Array, starts: Array, n_columns: int) -> bool:
    """Whether any row stores an entry twice."""
    last_row = np.full(n_columns, -1, columns.dtype)
    for row in range(len(starts) - 1):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            if last_row[np.uint64(columns[entry])] == row:
                return True
            last_row[np.uint64(columns[entry])] = row
    return False


@kernel
def select_columns(
    values: Array,
    columns: Array,
    starts: Array,
    places: Array,
    out_values: Array,
    out_columns: Array,
    out_starts: Array,
) -> None:
    """Copy the rows, with each column moved to its place, or left out if that is negative."""
    end = np.uint64(0)
    for row in range(len(starts) - 1):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            # An unwanted entry is overwritten: a branch would be mispredicted half the time.
            place = places[np.uint64(columns[entry])]
            out_values[end], out_columns[end] = values[entry], place
            end += np.uint64(place >= 0)
        out_starts[row + 1] = end


@kernel
def transpose(
    values: Array, columns: Array, starts: Array, first_row: int, ends: Array, out: Array
) -> None:
    """Put each value and its row at the end of its column in `out`, and move that end on."""
    out_values, out_rows = out
    for row in range(len(starts) - 1):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            column = np.uint64(columns[entry])
            place = ends[column]
            out_values[place], out_rows[place] = values[entry], first_row + row
            ends[column] = place + np.uint64(1)


@kernel
def multiply(values: Array, columns: Array, starts: Array, lines: Array) -> Array:
    """The rows times each of a few `lines`, which have an entry per column."""
    out = np.empty((len(lines), len(starts) - 1))
    for k, line in enumerate(lines):
        for row in range(len(starts) - 1):
            total = 0.0
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                total += values[entry] * line[np.uint64(columns[entry])]
            out[k, row] = total
    return out


@kernel
def combine(values: Array, columns: Array, starts: Array, lines: Array, n_columns: int) -> Array:
    """The sum of the rows, weighted by each of a few `lines`, which have an entry per row."""
    out = np.zeros((len(lines), n_columns))
    for k, sums in enumerate(out):
        for row, weight in enumerate(lines[k]):
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                sums[np.uint64(columns[entry])] += weight * values[entry]
    return out


@kernel
def row_peaks(values: Array, columns: Array, starts: Array, factors: Array) -> Array:
    """Each row's largest value times its column's factor, or zero."""
    peaks = np.zeros(len(starts) - 1)
    for row in range(len(peaks)):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            peaks[row] = max(peaks[row], values[entry] * factors[np.uint64(columns[entry])])
    return peaks


@kernel
def add_gram(values: Array, columns: Array, starts: Array, weights: Array, out: Array) -> None:
    """Add the rows' weighted Gram matrix to one triangle of `out`, and their sum to its edge."""
    for row in range(len(weights)):
        first, last = np.uint64(starts[row]), np.uint64(starts[row + 1])
        for a in range(first, last):
            weighted, line = weights[row] * values[a], out[np.uint64(columns[a])]
            line[-1] += weighted
            for b in range(a, last):
                line[np.uint64(columns[b])] += weighted * values[b]


@kernel
def mirror(square: Array) -> None:
    """Make a matrix symmetric, whichever triangle each entry was added to."""
    for i in range(len(square)):
        for j in range(i):
            square[i, j] = square[j, i] = square[i, j] + square[j, i]
