import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.neural_network
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, make_moons
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from ogive import InputError, LogisticRegression, MLPClassifier, forward
from tests.cases import normal_columns

XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
IRIS = load_iris(return_X_y=True)

cut_short = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def assert_same_weights(model, other, atol=0.0):
    pairs = zip(model.coefs_ + model.intercepts_, other.coefs_ + other.intercepts_, strict=True)
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=atol)


def test_scikit_learns_checks():
    results = check_estimator(MLPClassifier(), on_skip=None, on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


@cut_short
@pytest.mark.parametrize(
    "options",
    [
        {"solver": "adam", "batch_size": 40, "alpha": 0.1},
        {"solver": "adam", "activation": "logistic", "tol": 0.01, "learning_rate_init": 0.05},
        {"solver": "sgd", "batch_size": 40, "activation": "tanh"},
        {"solver": "sgd", "nesterovs_momentum": False, "learning_rate": "invscaling"},
        {"solver": "sgd", "learning_rate": "adaptive", "tol": 0.1, "n_iter_no_change": 2},
        {"solver": "lbfgs", "activation": "tanh", "alpha": 1.0, "max_iter": 15},
    ],
)
def test_scikit_learns_solvers_take_the_same_steps(options):
    options = {"max_iter": 60, "shuffle": False, "random_state": 0} | options
    ours = MLPClassifier((6, 5), **options).fit(*IRIS)
    theirs = sklearn.neural_network.MLPClassifier((6, 5), **options).fit(*IRIS)
    assert_same_weights(ours, theirs, atol=1e-7)
    assert (ours.n_iter_, ours.loss_) == pytest.approx((theirs.n_iter_, theirs.loss_))
    assert set(theirs.get_params()) <= set(ours.get_params())


@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid", "gelu"])
def test_xor_needs_a_hidden_layer(activation):
    assert MLPClassifier((8,), activation, random_state=0).fit(*XOR).score(*XOR) == 1
    assert MLPClassifier((), activation, random_state=0).fit(*XOR).score(*XOR) <= 0.75


@pytest.mark.parametrize(
    ("problem", "least"),
    [
        (load_breast_cancer(return_X_y=True), 0.95),
        (load_digits(return_X_y=True), 0.96),
        (make_moons(300, noise=0.15, random_state=0), 0.95),
    ],
)
def test_defaults_need_no_tuning(problem, least):
    X, X_test, y, y_test = train_test_split(*problem, random_state=0)
    assert MLPClassifier(random_state=0).fit(X, y).score(X_test, y_test) >= least


@pytest.mark.parametrize("n_rows", [200, 1500])
def test_units_and_storage_change_no_default_prediction(n_rows):
    X, y = normal_columns(n_rows)
    X[:, 3] = X[:, 3] > 1
    raw = X * [3e5, 2e-4, 1000, 7] + [0, 0, 1.6e9, 0]
    expected = MLPClassifier(10, "tanh", random_state=0).fit(X, y).predict_proba(X)
    for stored in (raw, sparse.csr_matrix(raw), pd.DataFrame(raw)):
        model = MLPClassifier(10, "tanh", random_state=0).fit(stored, y)
        np.testing.assert_allclose(model.predict_proba(stored), expected, atol=1e-4)
    z = np.tanh(raw @ model.coefs_[0] + model.intercepts_[0]) @ model.coefs_[1]
    np.testing.assert_allclose(1 / (1 + np.exp(-z - model.intercepts_[1])), expected[:, 1:], 1e-3)


@pytest.mark.parametrize("n_columns", [4, 1500])
def test_weights_equal_repeated_rows(n_columns):
    rng = np.random.default_rng(0)
    X, y, counts = rng.normal(size=(60, n_columns)), np.arange(60) % 3, rng.integers(4, size=60)
    weighted = MLPClassifier(10, "tanh", random_state=0).fit(X, y, counts)
    repeated = MLPClassifier(10, "tanh", random_state=0).fit(X.repeat(counts, 0), y.repeat(counts))
    assert_same_weights(weighted, repeated, atol=1e-6)


def test_class_weight_equals_sample_weight_and_names_a_misspelt_class():
    X, y = normal_columns(100)
    names = np.array(["no", "yes"])[y]
    by_class = MLPClassifier(5, class_weight={"yes": 4}, random_state=0).fit(X, names)
    assert_same_weights(by_class, MLPClassifier(5, random_state=0).fit(X, y, 1 + 3 * y))
    with pytest.raises(InputError, match="Yes"):
        MLPClassifier(class_weight={"Yes": 4}).fit(X, names)


def test_descent_on_single_examples_follows_the_textbook():
    X, y = normal_columns(20)
    options = {"batch_size": 1, "shuffle": False, "learning_rate_init": 0.3, "max_iter": 1}
    model = MLPClassifier((), solver="gd", **options).fit(X, y)
    w, b = np.zeros(4), 0
    for x, label in zip(X, y, strict=True):
        error = 1 / (1 + np.exp(-x @ w - b)) - label
        w, b = w - 0.3 * error * x, b - 0.3 * error
    np.testing.assert_allclose([*model.coefs_[0][:, 0], *model.intercepts_[0]], [*w, b])


def test_descent_stops_when_the_cost_changes_by_less_than_tol():
    model = MLPClassifier((), solver="gd", learning_rate_init=0.1, tol=1e-4)
    changes = -np.diff(model.fit(*normal_columns()).loss_curve_)
    assert changes[-1] < 1e-4 <= changes[:-1].min()
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model.set_params(max_iter=5).fit(*normal_columns())


def test_cross_entropy_escapes_a_confident_mistake_and_other_losses_do_not():
    X, y, wrong = [[-1.0], [1.0]], [0, 1], [([[-8.0]], [0.0])]
    options = {"solver": "gd", "learning_rate_init": 0.5, "max_iter": 50, "initial_weights": wrong}
    losses = ["log_loss", "squared_error", "absolute_error"]
    scores = [MLPClassifier((), loss=loss, **options).fit(X, y).score(X, y) for loss in losses]
    assert scores == [1, 0, 0]


@cut_short
@pytest.mark.parametrize("solver", ["auto", "adam"])
def test_early_stopping_treats_text_labels_like_numbers(solver):
    X, y = IRIS
    options = {"solver": solver, "early_stopping": True, "random_state": 0}
    numbers = MLPClassifier(8, **options).fit(X, y)
    text = MLPClassifier(8, **options).fit(X, np.array(["a", "b", "c"], object)[y])
    assert_same_weights(numbers, text)
    assert len(text.validation_loss_curve_) == len(text.validation_scores_) == text.n_iter_


@cut_short
def test_the_best_weights_are_restored():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 30)), rng.integers(2, size=600)
    model = MLPClassifier(random_state=0).fit(X, y)
    best_epoch = np.argmin(model.validation_loss_curve_) + 1
    assert best_epoch < model.n_iter_
    assert_same_weights(model, MLPClassifier(max_iter=best_epoch, random_state=0).fit(X, y))


def test_partial_fit_keeps_its_columns_and_its_first_scaling():
    X, y = IRIS[0] * 1000 + 1e6, np.array(["c", "a", "b"])[IRIS[1]]
    model = MLPClassifier(20, learning_rate_init=0.01, random_state=0)
    model.partial_fit(X[::5], y[::5], classes=["c", "b", "a"])
    for rows in np.array_split(np.arange(150), 3) * 60:
        model.partial_fit(X[rows], y[rows])
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.score(X, y) > 0.9
    with pytest.raises(InputError, match="y holds d"):
        model.partial_fit(X[:1], ["d"])
    with pytest.raises(InputError, match="needs `classes`"):
        MLPClassifier().partial_fit(X, y)


@cut_short
@pytest.mark.parametrize("solver", ["auto", "adam", "sgd", "gd"])
def test_training_resumes_exactly_after_pickling(solver):
    options = {"solver": solver, "batch_size": 32, "dropout": 0.2, "random_state": 0}
    whole = MLPClassifier(8, max_iter=6, **options).fit(*IRIS)
    half = MLPClassifier(8, max_iter=3, warm_start=True, **options).fit(*IRIS)
    resumed = pickle.loads(pickle.dumps(half)).fit(*IRIS)
    assert_same_weights(resumed, whole)
    assert resumed.loss_curve_ == whole.loss_curve_
    assert_same_weights(
        pickle.loads(pickle.dumps(whole)).partial_fit(*IRIS), whole.partial_fit(*IRIS)
    )


def test_weights_set_by_hand_are_where_training_resumes():
    teacher, pupil = (MLPClassifier(8, random_state=seed).fit(*IRIS) for seed in (0, 1))
    pupil.coefs_, pupil.intercepts_ = teacher.coefs_, teacher.intercepts_
    pupil.set_params(learning_rate_init=1e-12).partial_fit(*IRIS)
    assert_same_weights(pupil, teacher, atol=1e-9)
    with pytest.raises(InputError, match=r"\[\(4, 1\), \(1, 3\)\]"):
        MLPClassifier(
            1, initial_weights=[(np.ones((4, 2)), [0, 0]), (np.ones((2, 3)), [0] * 3)]
        ).fit(*IRIS)


@pytest.mark.parametrize("solver", ["auto", "adam", "sgd", "gd"])
@pytest.mark.parametrize("rate", [1e3, 1e30])
def test_a_learning_rate_far_too_high_is_an_error(solver, rate):
    model = MLPClassifier(10, solver=solver, learning_rate_init=rate, random_state=0)
    with pytest.raises(InputError, match=r"learning rate.*too high"):
        model.fit(*normal_columns())
    with pytest.raises(NotFittedError):
        model.predict(np.ones((1, 4)))


@pytest.mark.parametrize("solver", ["auto", "adam", "gd", "lbfgs"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_an_unusable_value_is_named_by_its_column(solver, value):
    X, y = normal_columns()
    X[17, 2] = value
    with pytest.raises(InputError, match="olumn 2"):
        MLPClassifier(solver=solver).fit(X, y)


def test_several_labels_get_a_sigmoid_each():
    X, _ = normal_columns(200)
    Y = np.c_[X[:, 0] > 0, X[:, 0] * X[:, 1] > 0, X[:, 2] > 1].astype(int)
    model = MLPClassifier(random_state=0).fit(X, Y)
    assert model.out_activation_ == "logistic"
    assert np.mean(model.predict(X) == Y) > 0.95
    np.testing.assert_allclose(model.predict_proba(X), forward(model.layers_, X)[-1])


def test_transform_gives_features_that_make_the_classes_linear():
    X, y = make_moons(300, noise=0.1, random_state=0)
    network = MLPClassifier((16, 6), ("gelu", "tanh"), random_state=0)
    pipeline = make_pipeline(network, LogisticRegression()).fit(X, y)
    assert pipeline.score(X, y) > 0.98
    assert [layer.activation for layer in network.layers_] == ["gelu", "tanh", "sigmoid"]
    np.testing.assert_allclose(network.transform(X), forward(network.layers_, X)[1])
    assert len(network.get_feature_names_out()) == 6


def test_the_recorded_cost_is_the_mean_log_loss(capsys):
    model = MLPClassifier(5, solver="gd", max_iter=3, warm_start=True, verbose=True).fit(*IRIS)
    cost = log_loss(IRIS[1], model.predict_proba(IRIS[0]))
    assert model.fit(*IRIS).loss_curve_[3] == pytest.approx(cost)
    assert f"Iteration 4, loss = {cost:.8f}" in capsys.readouterr().out


def test_ctrl_c_stops_training_and_keeps_the_weights(monkeypatch):
    def interrupt(self, stage, done, total):
        if done == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(MLPClassifier, "_show_progress", interrupt)
    model = MLPClassifier(random_state=0)
    with pytest.raises(KeyboardInterrupt):
        model.fit(*IRIS)
    assert model.n_iter_ == 3
    assert model.predict(IRIS[0]).shape == (150,)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_placeholder_does_not_squash_its_column(store):
    X = np.random.default_rng(0).standard_normal((3000, 3))
    y = X[:, 0] * X[:, 1] > 0
    X[:5, 0] = 999_999_999
    assert MLPClassifier(random_state=0).fit(store(X), y).score(store(X), y) > 0.95
