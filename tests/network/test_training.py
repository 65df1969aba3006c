import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from ogive import InputError, Layer, cost_and_gradient, forward
from ogive.matrix import as_matrix
from ogive.matrix.spool import Spool
from ogive.network import batches
from ogive.network.optimisers import Adam, Momentum
from ogive.network.scaling import measure_scaling
from ogive.network.settings import Settings
from ogive.network.training import as_examples, train_network
from tests.cases import normal_columns


def rings(n_rows, n_columns=2):
    """Sorted by class, which no straight line tells apart."""
    X = np.random.default_rng(0).standard_normal((n_rows, n_columns))
    X = X[np.argsort(np.hypot(X[:, 0], X[:, 1]))]
    return X, (np.arange(n_rows) >= n_rows // 2).astype(int)


def accuracy(trained, X, y):
    return np.mean((forward(trained.layers, X)[-1][:, 0] > 0.5) == y)


@pytest.mark.parametrize(
    ("solver", "batch_size", "rate", "epochs"),
    [
        ("gd", None, 1.0, 200),
        ("gd", 7, 0.003, 120),
        ("sgd", 64, 0.002, 100),
        ("adam", 250, 0.005, 400),
        ("lbfgs", None, None, 100),
    ],
)
def test_C_means_the_same_objective_at_any_batch_size(solver, batch_size, rate, epochs):
    X, y = normal_columns()
    weights = np.random.default_rng(1).uniform(0, 4, len(y))
    options = {"solver": solver, "batch_size": batch_size, "learning_rate": rate, "epochs": epochs}
    (layer,) = train_network(X, y, 2, C=0.005, weights=weights, **options).layers
    optimum = LogisticRegression(alpha=200, tol=1e-10).fit(X, y, weights)
    np.testing.assert_allclose(layer.weights.T, optimum.coef_, atol=0.02)
    np.testing.assert_allclose(layer.bias, optimum.intercept_, atol=0.02)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(20, 300), (5000, 3)], ids=["in the span", "in pieces"])
def test_descent_equals_the_plain_loop(shape, store):
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=shape), rng.integers(3, size=shape[0]), rng.random(shape[0])
    X[1] = X[0]
    options = {"solver": "gd", "learning_rate": 0.1, "epochs": 30, "C": 2.0, "weights": weights}
    trained = train_network(store(X), y, 3, **options)

    layer, costs = Layer(np.zeros((shape[1], 3)), np.zeros(3), "softmax"), []
    for _ in range(30):
        cost, [(dW, db)] = cost_and_gradient(
            [layer], X, y, penalty=1 / (2 * weights.sum()), weights=weights / weights.mean()
        )
        layer = Layer(layer.weights - 0.1 * dW, layer.bias - 0.1 * db, "softmax")
        costs.append(cost)
    assert trained.loss_curve == pytest.approx(costs, rel=1e-9)
    np.testing.assert_allclose(trained.layers[0].weights, layer.weights, atol=1e-10)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_sorted_spool_trains_by_windows(store, monkeypatch):
    monkeypatch.setattr(batches, "_WINDOW_BYTES", 20_000)
    X, y = rings(10_000)
    with Spool() as spool:
        for block in np.array_split(X * 100 + 5000, 5):
            spool.append(store(block))
        trained = train_network(spool.matrix(), y, 2, hidden=[16], epochs=15)
    assert accuracy(trained, X * 100 + 5000, y) > 0.97


def test_a_memory_map_is_never_held_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "_WINDOW_BYTES", 1e6)
    X, y = rings(50_000, 200)
    np.save(tmp_path / "X.npy", X)
    train_network(X[::100], y[::100], 2, epochs=1)  # Compiling takes memory of its own.
    mapped = as_matrix(np.load(tmp_path / "X.npy", mmap_mode="r"))
    mapped.block_bytes = 500_000
    tracemalloc.start()
    trained = train_network(mapped, y, 2, hidden=[32], epochs=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 8
    assert accuracy(trained, X, y) > 0.85


@pytest.mark.parametrize("limit", [1e9, 3000])
def test_an_epoch_serves_each_weighted_row_once(limit, monkeypatch):
    monkeypatch.setattr(batches, "_KEPT_BYTES", limit)
    monkeypatch.setattr(batches, "_WINDOW_BYTES", limit)
    numbers = np.arange(1000)
    examples = as_examples(numbers[:, None], numbers, 1000, numbers % 3.0)
    served = list(examples.batches(50, np.random.RandomState(0)))
    assert [len(batch) for batch in served] == [50] * 13 + [16]
    assert sorted(np.concatenate([batch.targets for batch in served])) == [
        *numbers[numbers % 3 > 0]
    ]
    for batch in served:
        np.testing.assert_array_equal(batch.X[:, 0], batch.targets)
        np.testing.assert_allclose(batch.weights, batch.targets % 3 / 1.5)


def test_validation_rows_are_stratified_and_leave_every_class_in_training():
    labels = np.repeat([0, 1, 2], [700, 299, 1])
    training, validation = as_examples(np.ones((1000, 1)), labels, 3).split(0.1, seed=0)
    assert np.bincount(labels[validation.rows]).tolist() == [70, 30]
    assert sorted([*training.rows, *validation.rows]) == list(range(1000))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_scaling_keeps_rare_columns_sparse_and_small(store):
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(1.6e9, 50, 5000), np.zeros(5000), np.full(5000, 0.3)]
    X[[7, 4001], 1], X[::2, 2] = 1e6, 0.1 + 0.2
    scaling = measure_scaling(as_matrix(store(X)), None)
    np.testing.assert_allclose(scaling.centre[:2], [1.6e9, 0], atol=5)
    np.testing.assert_allclose(scaling.scale[:2], [50, 1e6], rtol=0.05)
    assert scaling.constant.tolist() == [False, False, True]


@pytest.mark.parametrize("kind", [Adam, Momentum])
def test_idle_weights_never_turn_subnormal(kind):
    """Subnormal numbers are what makes late steps slow once columns stay zero."""
    values = np.random.default_rng(0).normal(size=64).astype(np.float32)
    optimiser, settings = kind(values), Settings("adam", (), (), beta_2=0.95)
    optimiser.step(values, np.ones_like(values), 0.01, settings)
    for _ in range(3000):
        optimiser.step(values, values * np.float32([0, 0.5] * 32), 0.01, settings)
        for array in filter(np.ndim, [values, *vars(optimiser).values()]):
            assert not ((array != 0) & (abs(array) < np.finfo(np.float32).tiny)).any()
    assert abs(values[1::2]).max() < 0.01


def test_given_epochs_all_run_and_are_reported():
    calls = []
    trained = train_network(
        *normal_columns(), 2, solver="adam", learning_rate=0.1, epochs=40,
        progress=lambda *call: calls.append(call),
    )  # fmt: skip
    assert len(trained.loss_curve) == 40
    assert calls == [("Training", epoch, 40) for epoch in range(1, 41)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "newton"}, "Unknown solver"),
        ({"hidden": [5, 0]}, "whole numbers"),
        ({"hidden": [5], "activation": "swish"}, "Unknown activation 'swish'"),
        ({"hidden": [5], "activation": ["relu", "tanh"]}, "2 activations"),
        ({"hidden": [10**6, 10**6]}, "too large"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        train_network(*normal_columns(), 2, **options)
