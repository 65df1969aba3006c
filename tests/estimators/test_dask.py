import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy import sparse

from benchmarks.problems import raw
from ogive import InputError, LogisticRegression, LogisticRegressionCV, MLPClassifier
from ogive.matrix import cluster
from tests.cases import normal_columns

X, Y = normal_columns()
THREE = np.array([*"abc"])[Y + (X[:, 3] > 1)]


@pytest.fixture(scope="module")
def workers():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, **options) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(params=["threads", "cluster"])
def scheduler(request):
    chosen = request.getfixturevalue("workers") if request.param == "cluster" else "threads"
    with dask.config.set(scheduler=chosen):
        yield


def assert_same_model(found, expected):
    np.testing.assert_array_equal(found.classes_, expected.classes_)
    np.testing.assert_allclose(found.coef_, expected.coef_, atol=1e-8)
    np.testing.assert_allclose(found.intercept_, expected.intercept_, atol=1e-8)


@pytest.mark.parametrize("chunks", [((1, 299, 300), 4), (200, 1), ((0, 600, 0), 4)])
def test_any_chunks_give_the_local_model(scheduler, chunks):
    model = LogisticRegression().fit(da.from_array(X, chunks), da.from_array(Y, 250))
    assert_same_model(model, LogisticRegression().fit(X, Y))


@pytest.mark.parametrize("l1_ratio", [0, 0.8])
@pytest.mark.parametrize("block", [np.asarray, sparse.csr_array])
def test_softmax_with_weights_on_chunks_sorted_by_class(scheduler, block, l1_ratio):
    order, weights = np.argsort(THREE), np.arange(600) % 3 * 1.0
    model = LogisticRegression(l1_ratio=l1_ratio, class_weight="balanced", C=0.1)
    lazy = [da.from_array(values[order], 170) for values in (X, THREE, weights)]
    model.fit(lazy[0].map_blocks(block), *lazy[1:])
    assert_same_model(model, LogisticRegression(**model.get_params()).fit(X, THREE, weights))


def test_a_frame_of_unknown_lengths_and_its_lazy_predictions(scheduler):
    local = pd.DataFrame(X, columns=[*"pqrs"]).assign(label=THREE)
    frame = dd.from_pandas(local, npartitions=4).query("p > -1")
    local, columns = local.query("p > -1"), [*"pqrs"]
    model = LogisticRegression().fit(frame[columns], frame.label)
    assert_same_model(model, LogisticRegression().fit(local[columns], local.label))
    for method in (model.predict, model.predict_proba, model.decision_function):
        lazy, expected = method(frame[columns]), method(local[columns])
        assert isinstance(lazy, da.Array)
        assert lazy.compute().ravel().tolist() == pytest.approx(expected.ravel().tolist())
    assert model.score(frame[columns], frame.label) == model.score(local[columns], local.label)


def count_rounds(monkeypatch, on_round=lambda number: None):
    rounds, real = [], cluster.one_round

    def counted(*arguments):
        rounds.append(on_round(len(rounds)))
        return real(*arguments)

    monkeypatch.setattr(cluster, "one_round", counted)
    return rounds


def test_tall_raw_data_takes_at_most_ten_rounds(monkeypatch):
    problem, rounds = raw(500_000, 100), count_rounds(monkeypatch)
    model = LogisticRegression().fit(
        da.from_array(problem.X, (62_500, 100), name=False), da.from_array(problem.y)
    )
    best = LogisticRegression(tol=1e-12).fit(problem.X, problem.y)
    found, least = (problem.objective(each.coef_, each.intercept_) for each in (model, best))
    assert found <= least * (1 + 1e-6)
    assert len(rounds) <= 10


def test_killing_a_worker_in_mid_fit_gives_the_same_model(workers, monkeypatch):
    victim = next(iter(workers.run(os.getpid).values()))
    rounds = count_rounds(
        monkeypatch, lambda number: number == 5 and os.kill(victim, signal.SIGKILL)
    )
    with dask.config.set(scheduler=workers):
        model = LogisticRegression().fit(da.from_array(X, (75, 4)), da.from_array(Y, 75))
    assert len(rounds) > 6
    assert_same_model(model, LogisticRegression().fit(X, Y))


@pytest.mark.parametrize("model", [LogisticRegressionCV(), MLPClassifier()])
def test_what_does_not_run_on_dask_says_so(model):
    with pytest.raises(InputError, match="Dask"):
        model.fit(da.from_array(X), da.from_array(Y))


def test_bad_input_is_named():
    with pytest.raises(InputError, match="600 rows, but y has 599"):
        LogisticRegression().fit(da.from_array(X), da.from_array(Y[1:]))
    with pytest.raises(InputError, match=r"NaN.* column 1"):
        LogisticRegression().fit(da.from_array(X * [1, np.nan, 1, 1], 200), Y)
