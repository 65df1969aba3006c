import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import linear_model
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from ogive import InputError, LogisticRegression, LogisticRegressionCV
from tests.cases import normal_columns, two_by_two

X, Y = normal_columns()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "model", [LogisticRegression(), LogisticRegression(l1_ratio=0.5), LogisticRegressionCV()]
)
def test_scikit_learns_own_checks(model):
    results = check_estimator(model, on_fail=None)
    assert [each["check_name"] for each in results if each["status"] == "failed"] == []


@pytest.mark.parametrize("name", ["LogisticRegression", "LogisticRegressionCV"])
def test_every_parameter_of_scikit_learn_is_accepted(name):
    theirs, ours = getattr(linear_model, name)(), globals()[name]
    X, y = load_iris(return_X_y=True)
    model = ours(**theirs.get_params()).fit(X, y)
    np.testing.assert_allclose(model.coef_, ours().fit(X, y).coef_)
    assert model.score(X, y) == pytest.approx(ours().fit(X, y).score(X, y))
    for solver in theirs._parameter_constraints["solver"][0].options:
        assert ours(solver=solver).fit(X[::3], y[::3]).converged_


@pytest.mark.parametrize(("alpha", "l1_ratio"), [(0, 0), (0.05, 0), (7, 0), (7, 0.5), (7, 1)])
def test_alpha_means_what_it_does_in_scikit_learn(alpha, l1_ratio):
    X, y = normal_columns()
    penalty = {"alpha": alpha, "l1_ratio": l1_ratio}
    theirs = linear_model.LogisticRegression(solver="newton-cd-gram", tol=1e-10, **penalty)
    ours = LogisticRegression(**penalty).fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.fit(X, y).coef_, atol=1e-6)


@pytest.mark.parametrize(
    "model", [LogisticRegression(C=2, alpha=3), LogisticRegressionCV(Cs=[1], alphas=4)]
)
def test_a_penalty_given_twice_is_refused(model):
    with pytest.raises(ValueError, match="not both"):
        model.fit(*normal_columns())


@pytest.mark.parametrize("load", [load_breast_cancer, load_iris])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3}])
def test_a_converged_scikit_learn_gives_the_same_model(load, class_weight):
    X, y = load(return_X_y=True)
    weights = 1.0 + np.arange(len(y)) % 3
    ours = LogisticRegression(class_weight=class_weight).fit(X, y, weights)
    theirs = linear_model.LogisticRegression(
        class_weight=class_weight, solver="newton-cholesky", tol=1e-12
    ).fit(X, y, weights)
    for method in ("decision_function", "predict_proba", "predict_log_proba", "predict"):
        np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-4)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"penalty": "l1", "solver": "liblinear", "intercept_scaling": 9}, {"l1_ratio": 1}),
        ({"penalty": "l2", "dual": True, "n_jobs": -1, "l1_ratio": None}, {}),
        ({"penalty": "elasticnet", "solver": "saga", "l1_ratio": 0.3}, {"l1_ratio": 0.3}),
        ({"penalty": None}, {"C": np.inf}),
    ],
)
def test_older_ways_to_ask_give_the_same_model(old, new):
    models = [LogisticRegression(**settings).fit(X, Y) for settings in (old, new)]
    np.testing.assert_array_equal(models[0].coef_, models[1].coef_)


def test_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    search = GridSearchCV(pipeline, {"logisticregression__C": [1e-6, 1]}).fit(X, Y)
    assert search.best_params_ == {"logisticregression__C": 1}
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


@pytest.mark.parametrize("library", [pd, pl])
def test_frames(library):
    columns = {"a": X[:, 0], "b": X[:, 1] > 0, "c": X[:, 2].round().astype(int)}
    frame, labels = library.DataFrame(columns), library.Series(np.array(["no", "yes"])[Y])
    model = LogisticRegression().fit(frame, labels)
    expected = LogisticRegression().fit(np.column_stack(list(columns.values())), Y)
    np.testing.assert_allclose(model.coef_, expected.coef_)
    assert (list(model.feature_names_in_), list(model.classes_)) == ([*"abc"], ["no", "yes"])
    with pytest.raises(InputError, match=r"NaN.* column 'c'"):
        model.fit(library.DataFrame(columns | {"c": np.full(600, np.nan)}), labels)


def test_weights_are_counts_and_a_weight_of_zero_leaves_a_row_out():
    rows, weights = np.array([[0.0], [0], [1], [1], [1e6]]), np.array([30.0, 10, 20, 30, 0])
    rows.flags.writeable = weights.flags.writeable = False
    model = LogisticRegression(C=np.inf, class_weight={0: 1}).fit(rows, [0, 1, 0, 1, 0], weights)
    np.testing.assert_allclose(model.coef_, LogisticRegression(C=np.inf).fit(*two_by_two()).coef_)


def test_a_class_without_weight_is_never_predicted():
    X, y = load_iris(return_X_y=True)
    chances = LogisticRegression().fit(X, y, y != 1).predict_proba(X)
    two_classes = LogisticRegression(C=2).fit(X[y != 1], y[y != 1])
    np.testing.assert_allclose(chances[:, [0, 2]], two_classes.predict_proba(X), atol=1e-9)


def test_a_warm_start_resumes_and_a_limit_warns():
    model = LogisticRegression(warm_start=True, max_iter=1)
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        assert not model.fit(X, Y).converged_
    cold = LogisticRegression().fit(X, Y)
    model.set_params(max_iter=None).fit(X, Y).fit(X, Y)
    assert model.n_iter_ < cold.n_iter_
    np.testing.assert_allclose(model.coef_, cold.coef_)


@pytest.mark.parametrize("seed", range(20))
def test_refitting_from_the_optimum_is_not_mistaken_for_separation(seed):
    model = LogisticRegression(C=np.inf, warm_start=True)
    assert all(model.fit(*normal_columns(80, seed)).converged_ for _ in range(4))


def test_float32_stays_float32_unless_that_would_lose_the_optimum():
    assert LogisticRegression().fit(np.float32(X), Y).predict_proba(np.float32(X)).dtype == "f4"
    assert LogisticRegression().fit(np.float32(X + 1e5), Y).coef_.dtype == "f8"


def test_labels_in_a_row_and_a_transposed_view():
    by_feature = np.ascontiguousarray(X.T)
    model = LogisticRegression().fit(by_feature.T, Y[None])
    np.testing.assert_allclose(model.coef_, LogisticRegression().fit(X, Y).coef_)
    for attempt in (lambda: model.predict(by_feature), lambda: model.fit(by_feature, Y)):
        with pytest.raises(InputError, match=r"X\.T"):
            attempt()


@pytest.mark.parametrize("shape", [(50, 4), (200_000, 20), (30, 2000)])
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_value_that_is_not_finite_is_named(shape, l1_ratio, value, name):
    X, y = np.random.default_rng(0).random(shape), np.arange(shape[0]) % 2
    model = LogisticRegression(l1_ratio=l1_ratio).fit(X, y)
    X[-3, 2] = value
    for attempt in (lambda: model.predict(X), lambda: model.fit(X, y)):
        with pytest.raises(InputError, match=f"{name}.* column 2"):
            attempt()


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, (X, ["cat"] * 600), "only one class: 'cat'"),
        ({}, (X, Y, Y), "only one class: 1"),
        ({}, (X, Y[1:]), "600 rows, and y has 599"),
        ({}, (X, Y, -np.ones(600)), "-1.0 in row 0"),
        ({}, (X, np.array(["a", "b", None] * 200)), "None in row 2"),
        ({"class_weight": {"yse": 2}}, (X, np.array(["no", "yes"])[Y]), "yse"),
    ],
)
def test_bad_input_is_named(settings, arguments, message):
    with pytest.raises(InputError, match=message):
        LogisticRegression(**settings).fit(*arguments)
