"""One suite over every storage: they must all tell the same story of the same rows."""

import dask.array as da
import numpy as np
import pytest
import torch
from scipy import sparse

from ogive import LogisticRegression
from ogive.arrays import to_numpy
from ogive.matrix import as_matrix, gram, multiply
from ogive.matrix.spool import Spool
from ogive.solvers import solve
from tests.oracle import Oracle

RNG = np.random.default_rng(0)
X = RNG.poisson(0.5, (700, 12)).astype(float)
X[100:140] = 0
SCORES = (X - 0.5) @ RNG.standard_normal((12, 3)) + RNG.gumbel(size=(700, 3))
WEIGHTS = RNG.uniform(0, 2, 700)


def with_wide_indices(values):
    rows = sparse.csr_array(values)
    rows.indices, rows.indptr = rows.indices.astype(np.int64), rows.indptr.astype(np.int64)
    return rows


def unsorted_with_duplicates(values):
    halves = sparse.csr_array(np.hstack([values, values])[:, ::-1] / 2)
    columns = (values.shape[1] - 1 - halves.indices) % values.shape[1]
    return sparse.csr_array((halves.data, columns, halves.indptr), values.shape)


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


STORAGES = {
    "C order": read_only,
    "Fortran order": np.asfortranarray,
    "with gaps": lambda values: np.repeat(values, 2, axis=1)[:, ::2],
    "float32": np.float32,
    "uint8": np.uint8,
    "CSR matrix": sparse.csr_matrix,
    "CSC": sparse.csc_array,
    "COO of integers": lambda values: sparse.coo_array(values.astype(int)),
    "CSR float32": lambda values: sparse.csr_array(values.astype(np.float32)),
    "CSR, 64-bit indices": with_wide_indices,
    "CSR, not canonical": unsorted_with_duplicates,
    "tensor": torch.tensor,
}


@pytest.fixture(params=[*STORAGES, "memmap", "spool", "sparse spool"])
def stored(request, tmp_path):
    if request.param in STORAGES:
        yield STORAGES[request.param](X)
    elif request.param == "memmap":
        np.save(tmp_path / "X.npy", X)
        yield np.load(tmp_path / "X.npy", mmap_mode="r")
    else:
        with Spool() as spool:
            for block in np.split(X, [1, 100, 140, 140, 500]):
                spool.append(sparse.csr_array(block) if "sparse" in request.param else block)
            yield spool.matrix()


def dense(block):
    return block.toarray() if sparse.issparse(block) else to_numpy(block)


@pytest.mark.parametrize("index", [slice(90, 520), np.array([0, 3, 120, 699]), slice(5, 5)])
def test_rows(stored, index):
    np.testing.assert_array_equal(dense(as_matrix(stored).rows(index)), X[index])


def test_a_window_counts_rows_from_its_own_start(stored):
    window = as_matrix(stored).window(slice(300, 600))
    np.testing.assert_array_equal(dense(window.rows(np.array([0, 250]))), X[[300, 550]])


def test_products(stored):
    matrix, centre = as_matrix(stored), np.arange(12.0)
    design = np.column_stack([X - centre, np.ones(700)])
    np.testing.assert_allclose(gram(matrix, WEIGHTS, centre), design.T * WEIGHTS @ design)
    np.testing.assert_allclose(to_numpy(multiply(matrix, centre[:, None]))[:, 0], X @ centre)


@pytest.mark.parametrize(("n_classes", "l1_ratio"), [(2, 0), (3, 0), (2, 1), (3, 0.5)])
def test_every_storage_reaches_the_same_optimum(stored, n_classes, l1_ratio):
    y = SCORES[:, :n_classes].argmax(axis=1)
    solution = solve(stored, y, n_classes, weights=WEIGHTS, C=0.1, l1_ratio=l1_ratio)
    coef, _ = Oracle(X, y, C=0.1, l1_ratio=l1_ratio, weights=WEIGHTS).optimum()
    np.testing.assert_allclose(solution.coef, coef, atol=1e-6)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_sparse_array_is_never_changed(l1_ratio):
    messy = unsorted_with_duplicates(X)
    before = [messy.data.copy(), messy.indices.copy(), messy.indptr.copy()]
    LogisticRegression(l1_ratio=l1_ratio).fit(messy, SCORES.argmax(axis=1)).predict(messy)
    for kept, now in zip(before, [messy.data, messy.indices, messy.indptr], strict=True):
        np.testing.assert_array_equal(kept, now)


def test_long_sparse_rows_with_full_and_rare_columns_give_the_gram_matrix():
    rng = np.random.default_rng(1)
    values = rng.standard_normal((700, 150)) * (rng.random((700, 150)) < np.tile([0.9, 0.05], 75))
    design = np.column_stack([values, np.ones(700)])
    found = gram(as_matrix(sparse.csr_array(values)), WEIGHTS, None)
    np.testing.assert_allclose(found, design.T * WEIGHTS @ design, atol=1e-10)


def test_dask_blocks_give_the_same_gram_matrix():
    lazy = as_matrix(da.from_array(X, chunks=((1, 0, 399, 300), (5, 7))))
    np.testing.assert_allclose(gram(lazy, WEIGHTS, None), gram(as_matrix(X), WEIGHTS, None))


def test_pixels_are_scaled_as_they_are_read():
    np.testing.assert_allclose(as_matrix(np.uint8(X), 1 / 255).rows(slice(9)), X[:9] / 255, 1e-6)


def test_a_spool_leaves_nothing_behind_after_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(KeyboardInterrupt), Spool() as spool:
        spool.append(X)
        assert list(tmp_path.iterdir())
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
