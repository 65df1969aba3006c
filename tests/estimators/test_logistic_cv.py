import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer, log_loss
from sklearn.model_selection import GroupKFold, StratifiedKFold, cross_val_score

from ogive import LogisticRegression, LogisticRegressionCV
from ogive.solvers import choose_penalty
from tests.cases import normal_columns


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy"])
@pytest.mark.parametrize("problem", [normal_columns(), load_iris(return_X_y=True)])
def test_each_cell_equals_a_separate_fit(problem, scoring, store):
    X, y = problem
    Cs, ratios, weights = [1, 0.01, 100, 0.1], [0.7, 0], 1.0 + np.arange(len(y)) % 4
    model = LogisticRegressionCV(Cs=Cs, l1_ratios=ratios, cv=3, scoring=scoring)
    model.fit(store(X), y, weights)
    assert model.scores_.shape == model.n_iter_.shape == (3, 2, 4)
    folds = list(StratifiedKFold(3).split(X, y))
    for cell in np.ndindex(3, 2, 4):
        train, test = folds[cell[0]]
        alone = LogisticRegression(C=Cs[cell[2]], l1_ratio=ratios[cell[1]])
        alone.fit(X[train], y[train], weights[train])
        expected = np.column_stack([alone.coef_, alone.intercept_])
        np.testing.assert_allclose(model.coefs_paths_[cell], expected, atol=1e-6)
        score = get_scorer(scoring)(alone, X[test], y[test], sample_weight=weights[test])
        assert model.scores_[cell] == pytest.approx(score)
    best = LogisticRegression(C=model.C_, l1_ratio=model.l1_ratio_).fit(X, y, weights)
    np.testing.assert_allclose(model.coef_, best.coef_, atol=1e-8)


@pytest.mark.parametrize("refit", [True, False])
def test_alphas_choose_as_in_scikit_learn(refit):
    X, y = normal_columns()
    settings = {"alphas": [49, 3, 0.3, 0], "refit": refit, "scoring": "neg_log_loss"}
    theirs = linear_model.LogisticRegressionCV(solver="newton-cholesky", tol=1e-10, **settings)
    ours, theirs = LogisticRegressionCV(**settings).fit(X, y), theirs.fit(X, y)
    assert ours.alphas_.tolist() == settings["alphas"]
    assert ours.alpha_ == pytest.approx(theirs.alpha_)
    np.testing.assert_allclose(ours.scores_, theirs.scores_, atol=1e-8)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)


def test_a_count_of_alphas_is_a_count_of_Cs():
    by_alpha, by_C = (
        LogisticRegressionCV(**{name: 5}).fit(*normal_columns()) for name in ("alphas", "Cs")
    )
    np.testing.assert_allclose(by_alpha.alphas_, 1 / by_C.Cs_)
    assert by_alpha.alpha_ == pytest.approx(1 / by_C.C_)


@pytest.mark.parametrize("shape", [(20_000, 120), (100, 2000)])
def test_shared_work_changes_no_score_even_with_an_outlier(shape):
    rng = np.random.default_rng(0)
    X = rng.standard_normal(shape) + rng.standard_normal((shape[0], 1))
    y = X[:, 0] - X[:, 1] > rng.logistic(size=len(X))
    X[-1, 0], y[-1] = -1e4, True
    scores = LogisticRegressionCV(Cs=[0.01, 1], cv=3).fit(X, y).scores_
    for fold, (train, test) in enumerate(StratifiedKFold(3).split(X, y)):
        chances = LogisticRegression().fit(X[train], y[train]).predict_log_proba(X[test])
        expected = chances[np.arange(len(test)), y[test] * 1].mean()
        assert scores[fold, 0, 1] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("scoring", ["neg_log_loss", "neg_brier_score", "accuracy"])
@pytest.mark.parametrize("smallest", [1, 2])
def test_a_class_with_fewer_rows_than_folds_is_named(smallest, scoring):
    y = np.repeat(["a", "b", "rare"], [45, 45, smallest])
    with pytest.warns(UserWarning, match="rare"):
        model = LogisticRegressionCV(scoring=scoring).fit(normal_columns(len(y))[0], y)
    assert np.isfinite(model.scores_).all()


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
@pytest.mark.parametrize("problem", [normal_columns(), load_breast_cancer(return_X_y=True)])
def test_the_best_c_is_inside_the_default_grid(problem, unit, l1_ratio):
    X, y = problem
    model = LogisticRegressionCV(l1_ratios=[l1_ratio]).fit(X * unit, y, np.full(len(y), 1 / unit))
    assert len(model.Cs_) == 10
    assert model.Cs_[0] < model.C_ < model.Cs_[-1]


def test_groups_reach_the_splitter_and_no_refit_averages_the_folds():
    X, y = normal_columns()
    groups = np.arange(600) % 7
    model = LogisticRegressionCV(Cs=[1], cv=GroupKFold(2), refit=False).fit(X, y, groups=groups)
    halves = [
        LogisticRegression().fit(X[a], y[a]).coef_ for a, _ in GroupKFold(2).split(X, y, groups)
    ]
    np.testing.assert_allclose(model.coef_, np.mean(halves, axis=0))
    assert model.score(X, y) == pytest.approx(-log_loss(y, model.predict_proba(X)))


def test_the_walk_along_c_passes_the_best_and_stops():
    X, y = load_breast_cancer(return_X_y=True)
    X, folds = (X - X.mean(axis=0)) / X.std(axis=0), list(StratifiedKFold(5).split(X, y))
    choice = choose_penalty(X, y, 2, folds)
    fine = LogisticRegressionCV(Cs=np.logspace(-3, 3, 25), cv=folds).fit(X, y)
    assert choice.losses.min() == pytest.approx(-fine.scores_.mean(axis=0).max(), rel=0.03)
    assert choice.C < choice.Cs[-1] <= 100


def test_separable_data_does_not_send_c_to_infinity():
    X = np.repeat([[-1.0], [1]], 10, axis=0) + normal_columns(20)[0] / 10
    y = np.repeat([0, 1], 10)
    assert choose_penalty(X, y, 2, list(StratifiedKFold(5).split(X, y))).C <= 1000


def test_no_fold_learns_its_held_out_labels_from_another_without_a_penalty():
    rng = np.random.default_rng(0)
    X, coin_tosses = rng.standard_normal((200, 300)), rng.integers(2, size=200)
    with pytest.warns(ConvergenceWarning, match="separable"):
        model = LogisticRegressionCV(Cs=[np.inf], scoring="accuracy").fit(X, coin_tosses)
        apart = cross_val_score(LogisticRegression(C=np.inf), X, coin_tosses)
    np.testing.assert_allclose(model.scores_.ravel(), apart, atol=0.06)
