"""Data on which other solvers stop short, each checked against an independent optimum."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from ogive import InputError, LogisticRegression
from tests.awkward import awkward_problem, fault
from tests.cases import normal_columns, three_classes, two_by_two
from tests.oracle import Oracle


def fit_to_the_optimum(X, y, weights=None, **penalty):
    model = LogisticRegression(**penalty).fit(X, y, weights)
    assert model.converged_
    assert Oracle(X, y, weights=weights, **penalty).gap(model) < 1e-6
    return model


def noisy_labels(rng, X, n_classes=2, spread=2):
    scores = X @ rng.standard_normal((X.shape[1], n_classes))
    scores = spread * (scores - scores.mean(axis=0)) / scores.std()
    return (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


@pytest.mark.parametrize("seed", range(200))
def test_random_awkward_problems(seed):
    assert fault(seed, most_values=2e4) is None


@pytest.mark.parametrize(
    ("seed", "most_values"),
    [
        pytest.param(10182, 3e4, id="outliers that tie classes at huge scores"),
        pytest.param(3004, 4e6, id="a last step that would throw an outlier"),
        pytest.param(3164, 4e6, id="a column that is constant but for two rows"),
        pytest.param(12765, 3e4, id="giant offsets and no intercept"),
        pytest.param(10546, 3e4, id="L1 and a placeholder"),
        pytest.param(11981, 3e4, id="wide, with a giant column and no penalty"),
        pytest.param(51144, 3e4, id="separation that leaves a centred column no curvature"),
        pytest.param(70855, 5e4, id="an outlier that only the whole Hessian can move"),
        pytest.param(72012, 5e4, id="outliers whose rounding outweighs a step's gain"),
        pytest.param(61219, 2e6, id="a sketch that rounding leaves indefinite"),
        pytest.param(15157, 3e4, id="L1 crawling where a placeholder ties classes"),
        pytest.param(100171, 3e4, id="tied classes that float32 weights would part"),
        pytest.param(200187, 3e4, id="a placeholder in a column with a large offset"),
        pytest.param(220476, 3e4, id="rounding that hides an outlier's fall"),
        pytest.param(221240, 3e4, id="a column that varies only in rows without weight"),
        pytest.param(410047, 1e6, id="an L1 step that overflows"),
        pytest.param(12294, 3e4, id="wide, with giant offsets and no intercept"),
    ],
)
def test_rare_kinds_of_awkwardness(seed, most_values):
    assert fault(seed, most_values) is None


@pytest.mark.parametrize("seed", [*range(40), 500197, 500635, 500910, 501280, 501429, 504613])
def test_rows_that_share_a_placeholder(seed):
    assert fault(seed, most_values=2e4, placeholders=True) is None


def test_a_placeholder_whose_creep_float32_would_stop():
    assert fault(19002162, placeholders=True) is None


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", [15006182, 17001182])
def test_a_fit_that_a_placeholder_stops_does_not_claim_the_optimum(seed):
    X, y, weights, penalty = awkward_problem(seed, placeholders=True)
    model = LogisticRegression(**penalty).fit(X, y, weights)
    assert not model.converged_ or Oracle(X, y, weights=weights, **penalty).gap(model) < 1e-6


@pytest.mark.parametrize("seed", range(30))
def test_about_as_many_columns_as_rows(seed):
    assert fault(seed, most_values=9e4, placeholders=seed % 4 == 0, near_square=True) is None


def test_wide_rows_that_differ_by_less_than_float32_can_tell():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((280, 700)) * np.geomspace(1, 1e-4, 280)[:, None] ** 1.5
    y, weights = rng.integers(2, size=280), rng.lognormal(0, 1.5, 280)
    model = LogisticRegression(C=0.1).fit(X, y, weights)
    assert Oracle(X, y, C=0.1, weights=weights).gap(model) < 1e-6


def test_offsets_just_too_small_to_be_shifted():
    rng = np.random.default_rng(5)
    X = rng.standard_normal((600, 450))
    y, weights = (X[:, 0] > rng.standard_normal(600)) * 1, rng.lognormal(0, 2, 600)
    X[:, :300] += 5e4
    model = LogisticRegression(C=1e-3).fit(X, y, weights)
    assert Oracle(X, y, C=1e-3, weights=weights).gap(model) < 1e-6


@pytest.mark.parametrize("l1_ratio", [0, 0.5])
@pytest.mark.parametrize(("n_columns", "n_classes"), [(500, 2), (120, 8)])
def test_a_duration_that_hides_between_a_start_and_an_end_time(n_columns, n_classes, l1_ratio):
    rng = np.random.default_rng(0)
    X, duration = rng.standard_normal((3000, n_columns)), rng.exponential(60, 3000)
    scores = np.outer(duration / 60, rng.standard_normal(n_classes)) + X[:, 2 : 2 + n_classes]
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    X[:, 0] = rng.uniform(1.70e9, 1.73e9, 3000)
    X[:, 1] = X[:, 0] + duration
    model = LogisticRegression(l1_ratio=l1_ratio).fit(X, y)
    assert Oracle(X, y, l1_ratio=l1_ratio).gap(model) < 1e-6


def test_closed_forms_are_met_to_rounding_error():
    model = LogisticRegression(C=np.inf).fit(*two_by_two())
    np.testing.assert_allclose([*model.intercept_, *model.coef_[0]], np.log([1 / 3, 4.5]), 1e-12)
    model = LogisticRegression(penalty=None).fit(*three_classes())
    np.testing.assert_allclose(
        model.intercept_[1:] - model.intercept_[0], np.log([0.5, 0.25]), 1e-11
    )
    np.testing.assert_allclose(model.coef_[1:, 0] - model.coef_[0, 0], np.log([4, 12]), 1e-11)


def test_the_published_exam_scores_result(data):
    table = np.loadtxt(data / "course" / "ex2data1.txt", delimiter=",")
    X, y = table[:, :2], table[:, 2]
    model = LogisticRegression(C=np.inf).fit(X, y)
    found = [*model.intercept_, *model.coef_[0], model.predict_proba([[45, 85]])[0, 1]]
    np.testing.assert_allclose(found, [-25.161334, 0.206232, 0.201472, 0.776291], atol=5e-7)
    assert model.score(X, y) == 0.89


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_units_and_a_timestamp_change_no_probability(store):
    X, y = normal_columns()
    raw = store(X * [3e5, 2e-4, 1, 1] + [0, 0, 1.6e9, 0])
    expected = LogisticRegression(C=np.inf).fit(X, y).predict_proba(X)
    found = LogisticRegression(C=np.inf).fit(raw, y).predict_proba(raw)
    np.testing.assert_allclose(found, expected, atol=1e-6)
    fit_to_the_optimum(raw, y)
    fit_to_the_optimum(raw, y, l1_ratio=1)


def test_row_order_does_not_matter_and_tol_only_tightens():
    rng = np.random.default_rng(0)
    X, y, order = rng.uniform(2, 3, (4000, 250)), rng.integers(2, size=4000), rng.permutation(400)
    as_is, shuffled = fit_to_the_optimum(X[:400], y[:400]), fit_to_the_optimum(X[order], y[order])
    np.testing.assert_allclose(as_is.coef_, shuffled.coef_, atol=1e-10)
    loose, default, tight = (LogisticRegression(tol=tol).fit(X, y) for tol in (0.1, 1e-6, 1e-13))
    assert tight.gap_ <= 1e-13 < default.gap_ == loose.gap_


@pytest.mark.parametrize("C", [1, 1e4])
def test_sorted_rows_a_rare_class_and_a_rare_column(C):
    rng = np.random.default_rng(1)
    X, y = rng.standard_normal((300_000, 8)), np.arange(300_000) >= 300_000 - 12
    X[:, 0] = 0
    X[[7, 150_000, -1], 0] = 1
    model = fit_to_the_optimum(X, y, C=C)
    np.testing.assert_allclose(model.coef_, Oracle(X, y, C=C).optimum()[0], atol=0.02)


@pytest.mark.parametrize(("n_classes", "l1_ratio"), [(2, 0), (4, 0), (2, 1)])
def test_rare_weights_are_right_however_little_they_move_the_objective(n_classes, l1_ratio):
    rng = np.random.default_rng(2)
    X = rng.standard_normal((80_000, 40))
    y = noisy_labels(rng, X, n_classes)
    X[:, :8] = 0
    for column in range(8):
        rows = rng.choice(len(y), column + 1)
        X[rows, column], y[rows[::2]] = 10.0 ** (column % 3 - 1), 1
    X[:, 7] += X[:, 8]  # This one is rare only in combination with its neighbour.
    model = fit_to_the_optimum(X, y, C=100, l1_ratio=l1_ratio)
    oracle = Oracle(X, y, C=100, l1_ratio=l1_ratio)
    coef, _ = oracle.outward(oracle.improve(oracle.inward(model.coef_, model.intercept_)))
    np.testing.assert_allclose(model.coef_, coef, atol=0.02, rtol=0.01)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("allowed", [[0, 1], [0], [1], [1, 2]])
def test_a_placeholder_in_a_few_rows(dtype, allowed):
    rng = np.random.default_rng(3)
    X = rng.standard_normal((100_000, 30)).astype(dtype)
    y, rows = noisy_labels(rng, X, max(2, max(allowed) + 1)), rng.choice(100_000, 100)
    X[rows, 0], y[rows] = 999_999_999, rng.choice(allowed, 100)
    model = fit_to_the_optimum(X, y)
    if len(allowed) == 1:  # One of the two labels agrees with the slope, and then costs nothing.
        others = np.setdiff1d(np.arange(len(y)), rows)
        slope = LogisticRegression().fit(X[others], y[others]).coef_[0, 0]
        expected = slope if (slope > 0) == allowed[0] else 0
        assert model.coef_[0, 0] == pytest.approx(expected, abs=1e-3)


def test_nearly_separable_data_with_a_faint_penalty():
    rng = np.random.default_rng(4)
    X = rng.standard_normal((100_000, 30))
    fit_to_the_optimum(X, noisy_labels(rng, X, spread=3000), C=1e4)


def test_enormous_values_are_fitted_or_named():
    X, y = two_by_two()
    chances = LogisticRegression().fit(X * 1e120, y).predict_proba([[0], [1e120]])[:, 1]
    np.testing.assert_allclose(chances, [0.25, 0.6])
    with pytest.raises(InputError, match=r"too large.* column 0"):
        LogisticRegression().fit(X * 1e200, y)


@pytest.mark.parametrize(
    ("shape", "n_classes"), [((5000, 50), 4), ((3000, 300), 2), ((99, 600), 2)]
)
def test_a_giant_fill_value_is_fitted_or_named(shape, n_classes):
    rng = np.random.default_rng(5)
    X = rng.standard_normal(shape)
    y = noisy_labels(rng, X, n_classes)
    others = np.arange(len(y)) != 1
    expected = LogisticRegression().fit(X[others], y[others])
    X[1, 2] = 1e15
    y[1] = expected.predict(X[[1]])[0]  # So labelled, the row costs nothing.
    np.testing.assert_allclose(LogisticRegression().fit(X, y).coef_, expected.coef_, atol=0.01)
    X[1, 2] = 9.97e36
    with pytest.raises(InputError, match=r"too large.* column 2"):
        LogisticRegression().fit(X, y)


def test_giant_values_among_zeros_are_no_fill_values():
    X, y = normal_columns()
    X[:, 0] = np.isin(np.arange(600), range(1, 30)) * (1.7e18 + 1e17 * X[:, 0])
    fit_to_the_optimum(X, y)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_the_strongest_penalty_leaves_the_intercept_free(l1_ratio):
    X, y = normal_columns(200)[0], np.arange(200) < 14
    model = LogisticRegression(C=1e-9, l1_ratio=l1_ratio).fit(X, y)
    assert model.intercept_[0] == pytest.approx(-2.586689, abs=5e-7)


@pytest.mark.parametrize(("n_rows", "n_columns"), [(100_000, 8), (30_000, 80)])
@pytest.mark.parametrize("share", [0.003, 0.03])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_flag_that_separates_is_found_in_tall_data(n_rows, n_columns, share, n_classes):
    """Its rows lose their curvature, and so drop out of the Hessian's sample."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns))
    y = (X[:, :1] * np.arange(n_classes) + rng.gumbel(size=(n_rows, n_classes))).argmax(axis=1)
    X[:, -1] = rng.random(n_rows) < share
    y[X[:, -1] == 1] = 1
    with pytest.warns(ConvergenceWarning, match="separable"):
        assert not LogisticRegression(C=np.inf).fit(X, y).converged_


@pytest.mark.parametrize("kind", ["complete", "one column", "two columns together", "wide"])
def test_separable_data_is_said_to_have_no_optimum(kind):
    X, y = normal_columns()
    if kind == "complete":
        y = X[:, 0] + X[:, 1] > 0
    elif kind == "wide":
        X, y = X.reshape(10, -1), np.arange(10) % 2
    else:
        X[:, 3] = (np.arange(600) < 20) * y + (kind != "one column") * X[:, 0]
    with pytest.warns(ConvergenceWarning, match="no finite optimum"):
        model = LogisticRegression(C=np.inf).fit(X, y)
    assert not model.converged_
    assert model.n_iter_[0] < 50


def test_collinear_columns_need_no_penalty():
    X, y = normal_columns()
    repeated = np.column_stack([X, X[:, 0] + X[:, 1], np.ones(600), X[:, 2]])
    expected = LogisticRegression(C=np.inf).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(
        fit_to_the_optimum(repeated, y, C=np.inf).predict_proba(repeated), expected, 1e-8
    )


def test_scores_that_drift_for_next_to_no_gain_end_the_fit():
    X, y, weights, settings = awkward_problem(700924, 2e4, placeholders=True)
    with pytest.warns(ConvergenceWarning, match="separable"):
        model = LogisticRegression(**settings | {"C": np.inf}).fit(X, y, weights)
    assert model.n_iter_ < 1000
