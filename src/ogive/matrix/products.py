"""Products of a matrix, and the few operations on blocks that differ between dense and sparse."""

from typing import Any

import numpy as np

from ogive.arrays import Array, namespace, to_numpy
from ogive.matrix import sparse_kernels
from ogive.matrix.base import LocalMatrix, Matrix

_LONG_ROW = 60


def is_sparse(block: Array) -> bool:
    return hasattr(block, "tocsr")


def as_dense(block: Array) -> np.ndarray:
    return block.toarray() if is_sparse(block) else to_numpy(block)


def dot(first: Array, second: Array) -> Array:
    """first @ second. For a small result only `np.dot` frees the GIL, but it copies any gaps."""
    if type(first) is np.ndarray and first.flags.forc:
        return np.dot(first, second)
    return first @ second


def squared(block: Array) -> Array:
    """Each value's square. SciPy's own power would copy a sparse block's indices too."""
    if is_sparse(block):
        return type(block)((block.data**2, block.indices, block.indptr), block.shape)
    return block**2


def stack_rows(blocks: list[Array]) -> Array:
    if len(blocks) == 1:
        return blocks[0]
    if is_sparse(blocks[0]):
        from scipy.sparse import vstack

        return vstack(blocks, format="csr")
    return namespace(blocks[0]).concat(blocks)


def few_rows(part: LocalMatrix, count: int) -> Array:
    """Up to `count` rows, spread evenly."""
    n_rows = part.shape[0]
    count = min(count, n_rows)
    return part.rows(np.arange(count) * n_rows // max(count, 1), np.float64)


def correlation(matrix: Matrix) -> float:
    """The mean squared eigenvalue of the columns' correlations: 1 if they are independent.

    Products between a few standardised rows have that variance. NaN where they cannot tell.
    """
    if not isinstance(matrix, LocalMatrix) or matrix.is_thin or matrix.shape[0] < 20:
        return np.nan
    stride = matrix.shape[1] // 2000 + 1
    rows = as_dense(few_rows(matrix, 50))[:, ::stride]
    rows = rows - rows.mean(axis=0)
    rows /= np.sqrt(np.einsum("ij,ij->j", rows, rows)) + 1e-300
    products, count = rows @ rows.T, len(rows)
    total, own = products.trace(), products.diagonal()
    # Centring alone gives each pair of rows a small product, which is taken out.
    squares = np.vdot(products, products) - own @ own - total**2 / (count * (count - 1))
    return 1 + stride * (squares * count / (count - 2) / total - 1)


def read(part: LocalMatrix, index: Any, dtype: Any, shift: np.ndarray | None) -> Array:
    """Rows less `shift`, subtracted before they are rounded to `dtype`.

    Sparse rows stay sparse in float64. In float32 they come dense, since sparse sums lose digits.
    """
    if part.is_sparse:
        block = part.rows(index, dtype if shift is None else np.float64)
        if shift is not None:
            from scipy.sparse import csr_array

            block = block - csr_array(np.ones((block.shape[0], 1))) @ csr_array(shift[None])
        return block.astype(dtype, copy=False).toarray() if dtype == np.float32 else block
    if shift is None:
        return part.rows(index, dtype)
    precision = dtype if part.has_float32_copy else np.promote_types(dtype, part.dtype)
    return part.place(part.rows(index, precision) - part.place(shift, precision), dtype)


def multiply(matrix: LocalMatrix, weights: np.ndarray, dtype: Any = None) -> Array:
    """X @ weights, on X's device and without a converted copy of X."""
    dtype = dtype or matrix.dtype
    factor = matrix.place(weights, dtype)

    def multiply_part(part: LocalMatrix) -> tuple[None, tuple[list[Array]]]:
        return None, ([part.rows(rows, dtype) @ factor for rows in part.blocks()],)

    return stack_rows(matrix.sweep(multiply_part)[1][0])


def _add_sparse_gram(block: Array, weights: np.ndarray, out: np.ndarray) -> None:
    """As `add_gram`. In long rows, the columns that most rows use are far quicker by BLAS."""
    n_rows, n_columns = block.shape
    if block.nnz > _LONG_ROW * n_rows:
        is_full = np.bincount(block.indices, minlength=n_columns) > 0.3 * n_rows
        if len(full := np.flatnonzero(is_full)) > _LONG_ROW / 2:
            dense, block = block[:, full].toarray(), block.copy()
            block.data[is_full[block.indices]] = 0
            block.eliminate_zeros()
            weighted = dense * weights[:, None]
            crossed = block.T @ weighted
            crossed[full] = np.triu(dense.T @ weighted)
            out[:-1, full] += crossed
            out[full, -1] += weighted.sum(axis=0)
    sparse_kernels.add_gram(block.data, block.indices, block.indptr, weights, out)


def part_gram(
    part: LocalMatrix,
    index: np.ndarray | None,
    weights: Array,
    centre: np.ndarray | None,
    dtype: Any = np.float64,
    columns: np.ndarray | None = None,
) -> np.ndarray:
    """The weighted Gram matrix of [X - centre, 1]. None for `index` or `columns` means all."""
    size = (part.shape[1] if columns is None else len(columns)) + 1
    result = np.zeros((size, size), dtype)
    products, sums = result[:-1, :-1], result[-1, :-1]
    for rows, span in part.chosen_blocks(index):
        block = read(part, rows, dtype, centre)
        if columns is not None:
            block = block[:, part.place(columns)]
        if is_sparse(block):
            _add_sparse_gram(block, weights[span], result)
            continue
        root = part.place(weights[span] ** 0.5, dtype)
        is_copy = index is not None or centre is not None or part.is_sparse
        block = namespace(block).multiply(block, root[:, None], out=block if is_copy else None)
        products += to_numpy(dot(block.T, block))
        sums += to_numpy(dot(block.T, root))
    if is_sparse(block):
        sparse_kernels.mirror(result)
    result[:-1, -1] = sums
    result[-1, -1] = float(weights.sum())
    return result


def mixed_gram(
    part: LocalMatrix,
    index: np.ndarray | None,
    weights: np.ndarray,
    centre: np.ndarray | None,
    mixtures: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """G M and M' G M for `part_gram`'s G, with the digits that G itself would lose to rounding."""
    count, factors = mixtures.shape[1], part.place(mixtures[:-1])
    crossed, own = np.zeros(mixtures.shape), np.zeros((count, count))
    for rows, span in part.chosen_blocks(index):
        block = read(part, rows, np.float64, centre)
        mixed = to_numpy(block @ factors) + mixtures[-1]
        weighted = mixed * weights[span, None]
        crossed[:-1] += to_numpy(block.T @ part.place(weighted))
        crossed[-1] += weighted.sum(axis=0)
        own += mixed.T @ weighted
    return crossed, own


def gram(matrix: Matrix, weights: np.ndarray, centre: np.ndarray | None) -> np.ndarray:
    """The weighted Gram matrix of [X - centre, 1], in float64."""
    return matrix.sweep(
        lambda part, piece: (None, (part_gram(part, None, piece, centre),)), matrix.split(weights)
    )[1][0]
