"""Storages for X behind one interface, so that a solver never sees how its rows are kept."""

import sys
from typing import Any

import numpy as np

from ogive.arrays import is_tensor
from ogive.matrix.base import LocalMatrix, Matrix
from ogive.matrix.dense import DenseMatrix, TensorMatrix
from ogive.matrix.products import gram, multiply

__all__ = ["LocalMatrix", "Matrix", "as_matrix", "gram", "is_dask", "multiply"]


def is_dask(X: object) -> bool:
    return "dask" in sys.modules and hasattr(X, "__dask_graph__")


def as_matrix(X: Any, scale: float = 1.0) -> Any:
    """The `Matrix` that reads X where it lies. A dense X is multiplied by `scale` as it is read."""
    if isinstance(X, Matrix):
        return X
    if is_tensor(X):
        return TensorMatrix(X.detach(), scale)
    if hasattr(X, "tocsr"):
        from ogive.matrix.sparse import SparseMatrix

        return SparseMatrix(X)
    if is_dask(X):
        from ogive.matrix.cluster import DaskMatrix

        return DaskMatrix(X)
    return DenseMatrix(np.asarray(X), scale)
