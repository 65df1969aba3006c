import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, sparse, special

from ogive import InputError, summarize
from tests.cases import normal_columns, two_by_two


def empty_cell():
    """10 positives in 40 rows at x=0, and 8 in 8 at x=1."""
    return np.repeat([0.0, 0, 1], [30, 10, 8])[:, None], np.repeat([0, 1, 1], [30, 10, 8])


def penalised_maximum(X, y, start, fixed=None):
    """Firth's objective, written out and maximised by SciPy, with one parameter `fixed` or none."""
    rows = np.column_stack([np.ones(len(X)), X])

    def negated(free):
        scores = rows @ (free if fixed is None else np.insert(free, *fixed))
        variance = special.expit(scores) * special.expit(-scores)
        penalty = np.linalg.slogdet(rows.T * variance @ rows)[1] / 2
        return np.logaddexp(0, scores).sum() - y @ scores - penalty

    return -optimize.minimize(negated, start if fixed is None else np.delete(start, fixed[0])).fun


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_an_empty_cell_is_named_and_firth_adds_a_half_to_each(storage):
    X, y = empty_cell()
    summary = summarize(storage(X), y)
    assert (summary.method, summary.separated) == ("firth", ["x0"])
    assert summary.estimate[1] == pytest.approx(3.899565, abs=5e-7)
    assert "Quasi-complete separation" in str(summary)
    assert "8 of 48 rows" in summary.notices[0]


@pytest.mark.parametrize("offset", [0, 1.6e9])
def test_separation_by_a_sum_names_both_its_columns_and_no_others(offset):
    X, _ = normal_columns(200)
    summary = summarize(X + np.array([0, offset, 0, 0]), X[:, 1] + X[:, 3] > 0)
    assert summary.separated == ["x1", "x3"]
    assert summary.notices[0].startswith("Complete separation")
    assert np.isfinite(summary.interval).all()


def test_quasi_separation_by_a_sum_is_found():
    rng = np.random.default_rng(0)
    X = rng.integers(-3, 4, (300, 3)).astype(float)
    total = X[:, 0] + X[:, 2]
    summary = summarize(X, np.where(total == 0, rng.integers(0, 2, 300), total > 0))
    assert summary.separated == ["x0", "x2"]
    assert summary.notices[0].startswith("Quasi-complete")


def test_a_large_sparse_table_gives_what_the_dense_one_does():
    X, y = normal_columns(30_000)
    X[:, 2], X[:, 3] = X[:, 2] > 1, y * (np.arange(30_000) < 9)
    assert_allclose(summarize(sparse.csr_array(X), y).interval, summarize(X, y).interval, 1e-5)


def test_a_copy_of_the_target_is_named():
    X, y = normal_columns(3000)
    X[:, 1] = y
    summary = summarize(X, y)
    assert summary.separated == ["x1"]
    assert summary.p_value[2] < 1e-100


def test_too_many_terms_for_firth_are_refused_with_the_cause():
    with pytest.raises(InputError, match=r"separate the classes.*at most 500"):
        summarize(sparse.eye_array(700, 520), np.arange(700) % 2)


def test_one_separated_row_among_many_is_found():
    X, y = normal_columns(20_000)
    X[:, 3] = np.arange(20_000) == 17
    assert summarize(X, y).separated == ["x3"]


def test_a_slight_overlap_or_an_outlier_raises_no_alarm():
    X, y = normal_columns()
    X[:6, 0], y[:6] = 999_999_999, 1
    assert summarize(X, y).method == "maximum likelihood"
    x = np.append(np.linspace(-1, 1, 100), [-1e-4, 1e-4])
    assert summarize(x, np.append(x[:100] > 0, [True, False])).method == "maximum likelihood"


@pytest.mark.parametrize("placeholder", [1e9, 1e13])
@pytest.mark.parametrize("n_rows", [600, 30_000])
def test_rows_that_an_outlier_makes_certain_change_nothing(placeholder, n_rows):
    X, y = normal_columns(n_rows)
    X[:5, 0], y[:5] = placeholder, 1
    assert_allclose(summarize(X, y).z, summarize(X[5:], y[5:]).z, rtol=1e-6)


@pytest.mark.parametrize("errors", ["classical", "robust"])
@pytest.mark.parametrize("placeholder", [99_999, 999_999_999])
def test_a_placeholder_that_ties_two_classes_leaves_the_errors_right(placeholder, errors):
    X = normal_columns()[0]
    y = (X + np.random.default_rng(0).gumbel(size=X.shape)).argmax(axis=1)
    X[:3, 0], y[:3] = placeholder, [2, 2, 3]
    # With one of those two as the reference, the tie falls on a single parameter and does no harm.
    expected = summarize(X, y, reference_class=2, errors=errors)
    summary = summarize(X, y, errors=errors)
    assert_allclose(summary.std_error[1], expected.std_error[0], rtol=1e-5)
    assert_allclose(summary.estimate[1], -expected.estimate[0], atol=1e-6)


@pytest.mark.parametrize("placeholder", [0, 999_999_999])
def test_a_flag_that_rules_classes_out_may_be_coded_as_years(placeholder):
    X = normal_columns(20_000)[0]
    y = (X + np.random.default_rng(0).gumbel(size=X.shape)).argmax(axis=1)
    X[:, 1], y[:2] = np.arange(len(X)) < 2, [1, 3]
    X[5:8, 0], y[5:8] = placeholder, [2, 2, 3]
    expected, summary = summarize(X, y), summarize(X + 2020 * np.eye(4)[1], y)
    assert summary.separated == expected.separated == ["x1"]
    assert summary.log_likelihood == pytest.approx(expected.log_likelihood, rel=1e-9)
    assert_allclose(summary.z[:, 1:], expected.z[:, 1:], rtol=1e-4)


def test_firth_moves_only_the_intercept_for_a_constant_offset():
    X, y = normal_columns(12_000)
    X[:, 3] = np.arange(len(X)) == 0
    expected, summary = summarize(X, y), summarize(X, y, offset=np.full(len(X), 10))
    assert summary.method == "firth"
    assert_allclose(summary.estimate, expected.estimate - 10 * np.eye(5)[0], atol=1e-6)


def test_a_fit_that_fails_names_the_placeholder(monkeypatch):
    monkeypatch.setattr("ogive.inference.climbing.MOST_STEPS", 0)
    X, _ = normal_columns()
    y = np.arange(len(X)) % 3
    X[1:3, 2] = 999_999_999_999
    with pytest.raises(InputError, match="'x2' holds a value of size 999,999,999,999"):
        summarize(X, y)


def test_firth_can_be_asked_for():
    summary = summarize(*two_by_two(), method="firth")
    assert summary.odds_ratio[1] == pytest.approx(30.5 * 30.5 / (10.5 * 20.5))
    assert (summary.method, summary.separated) == ("firth", [])


@given(st.integers(0, 10_000))
def test_profile_intervals_and_tests_equal_a_direct_search(seed):
    X, y = normal_columns(60, seed)
    X[:, 3] = y * (np.arange(60) < 15)
    X = X[:, 2:]
    summary = summarize(X, y)
    best = penalised_maximum(X, y, np.zeros(3))

    def statistic(term, value):
        return 2 * (best - penalised_maximum(X, y, summary.estimate, (term, value)))

    for term in range(3):
        assert statistic(term, 0) == pytest.approx(summary.z[term] ** 2, abs=1e-5)
        assert_allclose([statistic(term, end) for end in summary.interval[term]], 3.841459, 1e-5)


def test_with_robust_errors_an_infinite_estimate_gets_no_p_value():
    summary = summarize(*empty_cell(), errors="robust")
    assert np.isfinite(summary.p_value).tolist() == [True, False]
    assert summary.estimate[1] == pytest.approx(3.899565, abs=5e-7)


def test_with_three_classes_only_the_affected_terms_lose_their_p_values():
    counts = [20, 10, 5, 6, 12]
    X, y = np.repeat([0.0, 0, 0, 1, 1], counts), np.repeat([*"abcab"], counts)
    summary = summarize(X, y)
    assert summary.separated == ["x0"]
    assert_allclose(summary.odds_ratio, [[1 / 2, 4], [1 / 4, 0]])
    assert_allclose(summary.std_error**2, [[3 / 20, 0.4], [1 / 4, np.nan]])
    assert np.isnan(summary.p_value).tolist() == [[False, False], [False, True]]


def test_three_classes_completely_separated_get_no_p_value_at_all():
    summary = summarize(np.arange(30.0), np.arange(30) // 10)
    assert np.isnan(summary.p_value).all()
    assert summary.estimate.tolist() == [[-np.inf, np.inf]] * 2
    assert summary.log_likelihood == pytest.approx(0)


def test_leaving_out_the_certain_rows_changes_no_figure(monkeypatch):
    X, _ = normal_columns(4000)
    X, y = X[:, :2], X[:, 0] > X[:, 1]
    quick = summarize(X, y)
    monkeypatch.setattr("ogive.inference.firth._CERTAIN", np.inf)
    assert_allclose(quick.interval, summarize(X, y).interval, rtol=1e-6)
