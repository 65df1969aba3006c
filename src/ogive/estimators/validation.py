"""Users' arrays and frames, checked and encoded with no more copying than they need."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, validate_data

from ogive.arrays import Array, is_tensor, to_numpy
from ogive.errors import InputError
from ogive.matrix import Matrix, is_dask


def check_features(estimator: Any, X: Any, reset: bool, finite: bool = True) -> Any:
    """X as something that `as_matrix` takes. `reset` records its columns, or else checks them.

    A caller whose own pass over X would notice NaN and infinity can save one with `finite=False`.
    """
    is_plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub"
    if is_plain and not finite and not hasattr(estimator, "feature_names_in_"):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == estimator.n_features_in_:
            return X
    if not reset and getattr(X, "ndim", 0) == 2:
        _refuse_transposed(X.shape, estimator.n_features_in_, estimator)
    if is_tensor(X) or is_dask(X) or isinstance(X, Matrix):
        if len(X.shape) != 2:
            raise InputError(f"X must have rows and columns, but its shape is {tuple(X.shape)}.")
        if is_tensor(X):
            _check_tensor(X, may_be_empty=not reset)
        # Only the columns are checked, so that nothing is moved or computed.
        columns = X._meta if hasattr(X, "columns") else np.empty((0, X.shape[1]))
        validate_data(estimator, columns, reset=reset, skip_check_array=True)
        return X
    return validate_data(
        estimator, X, reset=reset, accept_sparse=["csr", "csc", "coo"], ensure_all_finite=finite
    )


def _check_tensor(X: Array, may_be_empty: bool) -> None:
    if "sparse" in str(X.layout):
        raise InputError("X is a sparse tensor. Pass X.to_dense(), or a SciPy sparse array.")
    if X.is_complex():
        raise InputError("X holds complex numbers, but they must be real.")
    if not (X.numel() or may_be_empty):
        raise InputError(f"X is empty: its shape is {tuple(X.shape)}.")


def _refuse_transposed(shape: tuple[int, int], n_columns: int, estimator: Any) -> None:
    if shape[1] != n_columns and shape[0] == n_columns:
        raise InputError(
            f"X has {shape[1]} features, but {type(estimator).__name__} is expecting {n_columns} "
            "features as input. Rows are examples: if yours are columns, pass X.T."
        )


def _flat_labels(y: Any) -> np.ndarray:
    if y is None:
        raise InputError("This classifier requires y to be passed, but the target y is None.")
    if hasattr(y, "tocsr"):
        raise InputError("y is sparse, but it must be a plain list of labels.")
    y = to_numpy(y)
    if y.ndim == 2 and y.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected. It was flattened."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
    elif y.ndim != 1 and not (y.ndim == 2 and len(y) == 1):
        raise InputError(f"y should be a 1d array, got an array of shape {y.shape} instead.")
    return y.ravel()


def _find_classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What `np.unique(y, return_inverse=True)` gives, without sorting every row."""
    if y.dtype.kind in "iubf" and -1e6 < (lowest := float(y.min())) <= float(y.max()) < 1e6:
        codes = y.astype(np.intp, copy=False)
        if y.dtype.kind != "f" or (codes == y).all():
            codes = codes - int(lowest) if lowest else codes
            is_used = np.bincount(codes) > 0
            classes = (np.flatnonzero(is_used) + int(lowest)).astype(y.dtype)
            return classes, codes if is_used.all() else (is_used.cumsum() - 1)[codes]
    if y.dtype.kind == "O":
        values = y.tolist()
        distinct = set(values)
        if all(isinstance(value, str) for value in distinct):
            code_of = {value: code for code, value in enumerate(sorted(distinct))}
            codes = np.fromiter(map(code_of.get, values), np.intp, len(values))
            return np.array(list(code_of), object), codes
        if any(isinstance(value, str) for value in distinct):
            row = next(row for row, value in enumerate(values) if not isinstance(value, str))
            raise InputError(f"y holds text, but {values[row]!r} in row {row}: a missing label?")
    check_array(y, ensure_2d=False, dtype=None, input_name="y")
    classes = np.unique(y)
    check_classification_targets(y if len(classes) > 20 else classes)
    return classes, np.searchsorted(classes, y)


def encode_labels(y: Any, n_rows: int, n_columns: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them."""
    y = _flat_labels(y)
    if len(y) != n_rows:
        hint = " Rows are examples: if yours are columns, pass X.T." if len(y) == n_columns else ""
        raise InputError(
            "Found input variables with inconsistent numbers of samples: "
            f"X has {n_rows} rows, and y has {len(y)} labels.{hint}"
        )
    return _find_classes(y)


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = to_numpy(sample_weight).astype(np.float64, copy=False)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if len(bad := np.flatnonzero(~((weights >= 0) & (weights < np.inf)))):
        raise InputError(
            f"sample_weight is {weights[bad[0]]} in row {bad[0]}: it must be finite, not negative."
        )
    if not weights.any():
        raise InputError("sample_weight is zero for every row: at least one must be non-zero.")
    return weights


def class_factors(classes: np.ndarray, totals: np.ndarray, class_weight: Any) -> np.ndarray:
    """The weight of each class, given the total of its rows' own weights."""
    if isinstance(class_weight, str):
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
    names = classes.tolist()
    # A fold may lack a class, so a key too many is a slip only if some class has none.
    unknown = [key for key in class_weight if key not in names]
    if unknown and any(name not in class_weight for name in names):
        raise InputError(f"class_weight names {unknown}, but the classes are {names}.")
    factors = np.array([class_weight.get(name, 1.0) for name in names], np.float64)
    if not ((factors >= 0) & (factors < np.inf)).all():
        raise InputError(f"class_weight must be finite and not negative: {class_weight}.")
    return factors


def row_weights(
    classes: np.ndarray, labels: Array, sample_weight: Any, class_weight: Any
) -> np.ndarray | None:
    """Each row's own weight times its class's, or None if every row counts the same."""
    weights = check_weights(sample_weight, len(labels))
    if class_weight is None:
        return weights
    factors = class_factors(classes, np.bincount(labels, weights, len(classes)), class_weight)
    return factors[labels] if weights is None else factors[labels] * weights
