import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog

from ogive.solvers.separation import separated_pairs


def by_one_whole_program(X, labels, n_classes):
    """Maximise the sum of min(margin, 1) over all pairs, with no margin negative."""
    rows, rivals = np.nonzero(labels[:, None] != np.arange(n_classes))
    signs = np.eye(n_classes)[labels[rows]] - np.eye(n_classes)[rivals]
    margins = np.array([np.kron(s, [*X[i], 1]) for s, i in zip(signs, rows, strict=True)])
    n_pairs, n_parameters = margins.shape
    answer = linprog(
        np.repeat([0, -1], [n_parameters, n_pairs]),
        np.hstack([-margins, np.eye(n_pairs)]),
        np.zeros(n_pairs),
        bounds=[(None, None)] * n_parameters + [(0, 1)] * n_pairs,
    )
    separated = np.zeros((len(X), n_classes), bool)
    separated[rows, rivals] = answer.x[n_parameters:] > 0.5
    return separated


@given(st.integers(0, 10_000), st.integers(2, 4), st.sampled_from([np.asarray, sparse.csr_array]))
def test_it_finds_every_separated_pair_and_no_other_in_any_units(seed, n_classes, storage):
    rng = np.random.default_rng(seed)
    X = rng.integers(-2, 3, (40, 4)) * (rng.random((40, 4)) < [1, 1, 0.2, 0.1])
    scores = X @ rng.normal(0, 2, (4, n_classes)) + rng.gumbel(size=(40, n_classes))
    labels = scores.argmax(axis=1)
    found = separated_pairs(storage(X * [1e6, 1, 1e-6, 3]), labels, n_classes)
    assert np.array_equal(found, by_one_whole_program(X, labels, n_classes))
