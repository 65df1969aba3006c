"""Arrays, lists and series as the user gives them, checked and turned into numbers or labels."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ogive.arrays import Array, to_numpy
from ogive.errors import InputError
from ogive.readers.examples import Labels, sort_classes


class Column(NamedTuple):
    """`values` may be `Labels` already, with the code -1 where one is missing."""

    name: str
    values: Any

    @property
    def size(self) -> int:
        return self._array().size

    def numbers(self, n_rows: int, role: str) -> np.ndarray:
        values = self._one_per_row(n_rows)
        try:
            numbers = values.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"The {role} {self.name!r} must be numbers ({error}).") from error
        if len(bad := np.flatnonzero(np.isinf(numbers) | ((numbers < 0) & (role == "weights")))):
            raise InputError(
                f"The {role} {self.name!r} cannot be {numbers[bad[0]]:g} (row {bad[0] + 1})."
            )
        return numbers

    def labels(self, n_rows: int) -> Labels:
        """In the order that a file's would have, unless the column declares another."""
        values = self._one_per_row(n_rows)
        if isinstance(self.values, Labels):
            return self.values
        if values.dtype == object:
            # Only a missing value is unequal to itself, and pandas' NA is not even that.
            present = np.array([v is not None and str(v == v) == "True" for v in values], bool)
            values = np.array(values[present].tolist())
        else:
            present = values == values
            values = values[present]
        distinct = np.unique(values.astype(str) if values.dtype == object else values)
        found = [_name(value) for value in distinct]
        declared = getattr(getattr(self.values, "dtype", None), "categories", [])
        in_order = dict.fromkeys([*map(_name, declared), *sort_classes(found)])
        names = list(filter(set(found).__contains__, in_order))
        code_of = {name: code for code, name in enumerate(names)}
        places = distinct.searchsorted(values.astype(distinct.dtype, copy=False))
        codes = np.full(n_rows, -1)
        codes[present] = np.array([code_of[name] for name in found], int)[places]
        return Labels(names, codes)

    def _array(self) -> np.ndarray:
        return self.values.codes if isinstance(self.values, Labels) else _as_array(self.values)

    def _one_per_row(self, n_rows: int) -> np.ndarray:
        values = self._array()
        if values.size != n_rows or n_rows not in values.shape:
            raise InputError(
                f"{self.name!r} needs a value for each of {n_rows:,} rows, "
                f"not shape {values.shape}."
            )
        return values.ravel()


def as_float_matrix(X: Any) -> Array:
    X = sparse.csr_array(X) if sparse.issparse(X) else _as_array(X)
    if X.ndim not in (1, 2):
        raise InputError(f"X needs a row per example and a column per term, not shape {X.shape}.")
    try:
        X = X if X.dtype in (np.float32, np.float64) else X.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must hold numbers ({error}). Pass categories in a frame.") from error
    return X if X.ndim == 2 else X[:, None]


def _as_array(values: Any) -> np.ndarray:
    """NumPy alone would drop a mask, and would turn a NaN in a list of words into a word."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(values.mask, None, values.data)  # type: ignore[call-overload]
    return np.array(values, object) if isinstance(values, list | tuple) else to_numpy(values)


def _name(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)
