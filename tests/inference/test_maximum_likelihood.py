import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from ogive import InputError, summarize
from tests.cases import normal_columns, three_classes, two_by_two

seeds = st.integers(0, 10_000)


def random_problem(seed, n_classes=2):
    rng = np.random.default_rng(seed)
    n_rows, n_columns = rng.integers(200, 600), rng.integers(1, 6)
    X = rng.standard_normal((n_rows, n_columns))
    scores = X @ rng.normal(0, 0.5, (n_columns, n_classes)) + rng.gumbel(size=(n_rows, n_classes))
    return rng, (X + 2) * 10 ** rng.uniform(-1, 2, n_columns), scores.argmax(axis=1)


def glm(X, y, **options):
    return sm.GLM(y, sm.add_constant(X), sm.families.Binomial(), **options)


def test_a_two_by_two_table_gives_its_closed_form():
    summary = summarize(*two_by_two())
    assert list(summary.terms) == ["intercept", "x0"]
    assert_allclose(summary.estimate, np.log([1 / 3, 4.5]), rtol=1e-13)
    assert_allclose(summary.std_error, [0.365148, 0.465475], atol=5e-7)
    assert_allclose(summary.odds_ratio_interval[1], [1.8072, 11.2053], atol=5e-5)
    assert summary.p_value[1] == pytest.approx(0.001232, abs=5e-7)
    assert (summary.method, summary.separated, summary.notices) == ("maximum likelihood", [], [])


@pytest.mark.parametrize("names", [(0, 1), (0.0, 1.0), (False, True), (-1, 1), ("no", "yes")])
@pytest.mark.parametrize("order", [1, -1])
def test_the_event_is_the_later_label_and_is_named(names, order):
    X, y = two_by_two()
    summary = summarize(X[::order], np.array(names)[y][::order])
    assert summary.odds_ratio[1] == pytest.approx(4.5)
    assert f"the event is {str(names[1]).removesuffix('.0')}," in str(summary)


def test_the_event_can_be_chosen():
    assert summarize(*two_by_two(), event=0).odds_ratio[1] == pytest.approx(1 / 4.5)


@pytest.mark.parametrize("unit", [1, 80_000])
def test_three_classes_give_their_closed_form_in_the_users_units(unit):
    X, y = three_classes()
    summary = summarize(X * unit, y)
    assert summary.classes == ["a", "b", "c"]
    assert_allclose(summary.estimate * [1, unit], np.log([[1 / 2, 4], [1 / 4, 12]]), rtol=1e-12)
    assert_allclose(summary.std_error[:, 1] * unit, [0.632456, 0.687184], atol=5e-7)


def test_the_reference_class_can_be_chosen():
    summary = summarize(*three_classes(), reference_class="c")
    assert summary.classes == ["c", "a", "b"]
    assert_allclose(summary.odds_ratio[:, 1], [1 / 12, 1 / 3])


@given(seeds, st.sampled_from([2, 3, 5]))
def test_every_figure_equals_statsmodels(seed, n_classes):
    _, X, y = random_problem(seed, n_classes)
    summary = summarize(X, y, level=0.9)
    oracle = (sm.Logit if n_classes == 2 else sm.MNLogit)(y, sm.add_constant(X)).fit(disp=0)
    assert_allclose(summary.estimate, oracle.params.T, rtol=1e-8)
    assert_allclose(summary.std_error, oracle.bse.T, rtol=1e-8)
    assert_allclose(summary.p_value, oracle.pvalues.T, rtol=1e-6)
    assert_allclose(summary.interval, oracle.conf_int(0.1), rtol=1e-7)
    assert_allclose(
        [summary.log_likelihood, summary.aic, summary.bic], [oracle.llf, oracle.aic, oracle.bic]
    )
    assert summary.mcfadden_r2 == pytest.approx(oracle.prsquared, abs=1e-7)
    assert summary.lr_p_value == pytest.approx(oracle.llr_pvalue, rel=1e-3)


@given(seeds)
def test_weights_and_an_offset_equal_statsmodels(seed):
    rng, X, y = random_problem(seed)
    weights, offset = rng.integers(1, 5, len(y)), rng.standard_normal(len(y))
    summary = summarize(X, y, weights=weights, offset=offset)
    oracle = glm(X, y, freq_weights=weights, offset=offset).fit(tol=1e-12)
    assert_allclose(summary.estimate, oracle.params, rtol=1e-7)
    assert_allclose(summary.std_error, oracle.bse, rtol=1e-5)
    assert summary.lr_statistic == pytest.approx(oracle.null_deviance - oracle.deviance)


def test_an_offset_counts_against_the_reference_class():
    X, y = three_classes()
    moved = summarize(X, y, offset=0.7 * X[:, 0], reference_class="b").estimate
    assert_allclose(moved + np.array([0, 0.7]), summarize(X, y, reference_class="b").estimate)


@given(seeds, st.sampled_from([2, 3]))
def test_robust_and_clustered_errors_equal_statsmodels(seed, n_classes):
    rng, X, y = random_problem(seed, n_classes)
    model = (sm.Logit if n_classes == 2 else sm.MNLogit)(y, sm.add_constant(X))
    robust = model.fit(disp=0, cov_type="HC0")
    assert_allclose(summarize(X, y, errors="robust").std_error, robust.bse.T, rtol=1e-7)
    groups = np.arange(len(y)) % 40
    rng.shuffle(groups)
    options = {"groups": groups, "use_correction": False}
    clustered = model.fit(disp=0, cov_type="cluster", cov_kwds=options).bse.T * (40 / 39) ** 0.5
    assert_allclose(summarize(X, y, cluster=groups).std_error, clustered, rtol=1e-7)


@pytest.mark.parametrize("kind", ["classical", "robust", "clustered", "firth"])
def test_weights_are_repeated_rows(kind):
    rng, X, y = random_problem(0)
    counts, groups = rng.integers(0, 4, len(y)), rng.integers(0, 35, len(y))

    def run(rows, weights=None):
        options = {
            "robust": {"errors": "robust"},
            "clustered": {"cluster": groups[rows]},
            "firth": {"method": "firth"},
        }
        return summarize(X[rows], y[rows], weights=weights, **options.get(kind, {}))

    weighted, repeated = run(slice(None), counts), run(np.repeat(np.arange(len(y)), counts))
    assert_allclose(weighted.interval, repeated.interval, rtol=1e-6)
    assert weighted.bic == pytest.approx(repeated.bic)


def test_a_row_of_no_weight_changes_nothing_and_read_only_arrays_are_accepted():
    X, y = np.array([[0.0], [0], [1], [1], [1e6]]), np.array([0, 1, 0, 1, 0])
    weights = np.array([30.0, 10, 20, 30, 0])
    for array in (X, y, weights):
        array.flags.writeable = False
    summary = summarize(X, y, weights=weights)
    assert_allclose(summary.std_error, summarize(*two_by_two()).std_error)
    assert summary.odds_ratio[1] == pytest.approx(4.5)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_units_and_timestamps_change_no_test(storage):
    X, y = normal_columns()
    units = np.array([3e5, 2e-4, 1, 1e120])
    raw, plain = summarize(storage(X * units + [0, 0, 1.6e9, 0]), y), summarize(X, y)
    assert_allclose(raw.estimate[1:] * units, plain.estimate[1:], rtol=1e-5)
    assert_allclose(raw.z[1:], plain.z[1:], rtol=1e-5)


def test_powers_of_a_year_are_told_apart_and_keep_their_digits():
    rng = np.random.default_rng(0)
    years, y = rng.integers(2000, 2021, (500, 1)), rng.integers(0, 2, 500)
    raw, centred = (summarize(x ** np.arange(1, 4), y) for x in (years, years - 2010))
    assert raw.z[3] == pytest.approx(centred.z[3], rel=1e-6)


@pytest.mark.parametrize("storage", [np.asarray, np.float32, sparse.csr_array])
def test_of_a_collinear_set_the_earlier_columns_are_kept(storage):
    X, y = normal_columns()
    a, b, c, _ = X.T
    wide = np.column_stack([a, np.full(600, 0.3), b, 0.1 * a - 3 * b + 7, 0 * a, c, c])
    summary = summarize(storage(wide), y)
    assert summary.redundant == ["x1", "x3", "x4", "x6"]
    assert np.isnan([summary.estimate[[2, 4, 5, 7]], summary.p_value[[2, 4, 5, 7]]]).all()
    narrow = summarize(X[:, :3], y)
    assert_allclose(summary.std_error[[0, 1, 3, 6]], narrow.std_error, rtol=1e-6)
    assert summary.aic == pytest.approx(narrow.aic)


@pytest.mark.parametrize("first_row", [0, 11_000])
def test_on_tall_data_a_copy_is_redundant_only_if_no_row_differs(first_row):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((12_000, 30)), rng.integers(0, 2, 12_000)
    assert_allclose(summarize(X, y).z, glm(X, y).fit().tvalues, rtol=1e-6)
    X[:, 7] = X[:, 2]
    assert summarize(X, y).redundant == ["x7"]
    X[first_row : first_row + 50, 7] += 1
    assert summarize(X, y).redundant == []


def test_rows_with_missing_values_are_left_out_and_counted():
    X, y = normal_columns()
    labels = np.array(["no", "yes"], dtype=object)[y]
    X[:5, 1], labels[3:6] = np.nan, None
    summary = summarize(X, labels)
    assert (summary.rows_left_out, summary.missing) == (6, {"x1": 5, "target": 3})
    assert_allclose(summary.estimate, summarize(X[6:], y[6:]).estimate)
    masked = np.ma.array(np.nan_to_num(X), mask=np.isnan(X))
    assert summarize(masked, [label or np.nan for label in labels]).missing == summary.missing


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: {"X": X * 1e200}, "'x0' is .* too large"),
        (lambda X, y: {"X": np.where(X > 3, np.inf, X)}, "is inf in row"),
        (lambda X, y: {"X": X.T}, r"X\.T"),
        (lambda X, y: {"X": np.full(600, "a")}, "must hold numbers"),
        (lambda X, y: {"y": y[1:]}, "each of 600 rows"),
        (lambda X, y: {"y": 0 * y}, "always '0'"),
        (lambda X, y: {"y": X[:, 0]}, "measurement"),
        (lambda X, y: {"weights": -y}, "cannot be -1"),
        (lambda X, y: {"weights": 0 * y}, "Every weight is zero"),
        (lambda X, y: {"cluster": 0 * y}, "only one cluster"),
        (lambda X, y: {"event": "2"}, "'0', '1'"),
        (lambda X, y: {"level": 95}, "between 0 and 1"),
        (lambda X, y: {"errors": "HC3"}, "robust"),
        (lambda X, y: {"columns": ["x0"]}, "X is an array"),
        (lambda X, y: {"y": np.arange(600) % 3, "method": "firth"}, "needs two classes"),
        (lambda X, y: {"X": sparse.csr_array((600, 100_000))}, "at most 5,000"),
    ],
)
def test_bad_input_is_named(change, message):
    X, y = normal_columns()
    with pytest.raises(InputError, match=message):
        summarize(**{"X": X, "y": y} | change(X, y))
