"""`ogive.summarize` on files and data frames."""

import io

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from ogive import InputError, summarize
from tests.cases import normal_columns, three_classes, two_by_two


@pytest.fixture
def patients():
    X, y = normal_columns()
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "age": 50 + 10 * X[:, 0],
            "sex": np.where(X[:, 1] > 0, "m", "f"),
            "ward": rng.choice(["east", "north", "west"], 600),
            "ill": y,
        }
    )


def test_admissions_equal_r(data):
    summary = summarize(data / "tables/binary.csv", "admit", categorical=["rank"])
    assert " ".join(summary.terms) == "intercept gre gpa rank[2] rank[3] rank[4]"
    estimates = [-3.989979, 0.002264, 0.804038, -0.675443, -1.340204, -1.551464]
    assert summary.estimate.round(6).tolist() == estimates
    errors = [1.139951, 0.001094, 0.331819, 0.316490, 0.345306, 0.417832]
    assert summary.std_error.round(6).tolist() == errors
    assert round(summary.deviance, 2) == 458.52


def test_endometrial_equals_brglm2(data):
    summary = summarize(data / "tables/endometrial.csv", target="HG")
    assert summary.separated == ["NV"]
    assert summary.estimate.round(5).tolist() == [3.77456, 2.92927, -0.03475, -2.60416]
    assert summary.std_error.round(5).tolist() == [1.48869, 1.55076, 0.03958, 0.77602]
    assert (summary.odds_ratio[1].round(1), summary.p_value[1].round(3)) == (18.7, 0.009)
    assert summary.odds_ratio_interval[1, 0] > 1


def test_sex2_equals_firthlogist(data):
    summary = summarize(data / "tables/sex2.csv", target="case")
    assert summary.separated == ["dia"]
    estimates = [0.120254, -1.10598, -0.0688167, 2.26887, -2.11141, -0.788317, 3.09601]
    assert_allclose(summary.estimate, estimates, rtol=5e-6)
    errors = [0.485542, 0.42366, 0.443793, 0.548416, 0.543082, 0.417368, 1.67501]
    assert_allclose(summary.std_error, errors, rtol=5e-6)


def test_the_columns_whose_gaps_take_every_row_are_named(data):
    with pytest.raises(InputError, match=r"1,309 of the 1,309 rows.*'body'.*'boat'"):
        summarize(data / "tables/titanic3.xlsx", "survived")


def test_ids_and_incomplete_rows_are_left_out_and_stated(data):
    summary = summarize(data / "tables/titanic.csv", "Survived")
    assert (summary.n, summary.missing) == (712, {"Age": 177, "Embarked": 2})
    assert "179 with missing values: Age 177, Embarked 2" in str(summary)
    assert "Not used: 'Name', 'Ticket', 'Cabin'" in str(summary)


@pytest.mark.parametrize(
    "terms",
    ["age,sex,ward", "age,ward,age:ward", "sex,ward,sex:ward", "age:ward", "sex,sex:ward"],
)
def test_terms_are_coded_as_a_formula_codes_them(patients, terms):
    summary = summarize(patients, "ill", columns=terms)
    oracle = smf.logit("ill ~ " + terms.replace(",", "+"), patients).fit(disp=0).params
    expected = {name.replace("T.", "").lower(): value for name, value in oracle.items()}
    assert dict(zip(summary.terms, summary.estimate, strict=True)) == pytest.approx(expected)


def test_a_file_and_both_kinds_of_frame_agree(patients, tmp_path):
    patients.assign(remarks=None).to_csv(tmp_path / "p.csv", sep=";", decimal=",", index=False)
    expected = summarize(patients.drop(columns="ill"), patients["ill"])
    assert expected.target == "ill"
    for table in (tmp_path / "p.csv", pl.from_pandas(patients)):
        assert_allclose(summarize(table, "ill").z, expected.z)
    assert "Not used: 'remarks'" in str(summarize(tmp_path / "p.csv", "ill"))


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_frame_of_numbers_names_its_terms_and_its_gaps(kind):
    X, y = normal_columns()
    X[:7, 0] = np.nan
    summary = summarize(kind({"target": X[:, 0], "count": (3 * X[:, 1]).astype(int)}), y)
    assert list(summary.terms) == ["intercept", "target", "count"]
    assert (summary.n, summary.missing) == (593, {"target": 7})


def test_a_reference_level_is_chosen_or_declared_and_is_stated(patients):
    first = summarize(patients, "ill", columns=["ward"])
    chosen = summarize(patients, "ill", columns=["ward"], reference={"Ward": "WEST"})
    assert "ward = west" in str(chosen)
    assert chosen.estimate[1] == pytest.approx(-first.estimate[2])
    patients["ward"] = pd.Categorical(patients["ward"], ["west", "east", "north"])
    assert_allclose(summarize(patients, "ill", columns=["ward"]).estimate, chosen.estimate)


def test_a_level_with_no_usable_row_is_not_the_reference(patients):
    summary = summarize(patients, "ill", weights=patients["ward"].to_numpy() != "east")
    assert summary.references["ward"] == "north"
    assert summary.redundant == []


def test_columns_with_a_role_are_no_terms(patients):
    patients["n"], patients["shift"] = np.arange(600) % 3, np.sin(np.arange(600))
    summary = summarize(patients, "ill", weights="n", offset="shift", cluster="ward")
    X = np.column_stack([patients["age"], patients["sex"] == "m"])
    roles = {"weights": patients["n"], "offset": patients["shift"], "cluster": patients["ward"]}
    assert_allclose(summary.z, summarize(X, patients["ill"], **roles).z)
    assert "clustered by ward (3 clusters)" in str(summary)


def test_dates_count_days_and_a_single_level_is_named(patients):
    days = patients["age"].round()
    table = patients[["ill"]].assign(
        seen=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
        male=patients["sex"] == "m",
        site="A",
    )
    summary = summarize(table, "ill")
    assert list(summary.terms[1:]) == ["seen (days since 1970)", "male[yes]", "site[A]"]
    assert summary.redundant == ["site[A]"]
    plain = summarize(np.column_stack([days, table["male"]]), table["ill"])
    assert_allclose(summary.estimate[1:3], plain.estimate[1:])


def test_a_category_with_many_levels_gives_each_its_own_log_odds():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"shop": rng.integers(0, 200, 30_000), "y": rng.integers(0, 2, 30_000)})
    rates = table.group_by("shop").mean().sort("shop")["y"].to_numpy()
    odds = rates / (1 - rates)
    assert_allclose(summarize(table, "y", categorical="shop").odds_ratio[1:], odds[1:] / odds[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["agee"]}, "nearest: 'age'"),
        ({"columns": ["age:ill"]}, "is the target"),
        ({"reference": {"ward": "south"}}, "'east', 'north', 'west'"),
        ({"reference": {"ward": "east"}, "columns": ["age"]}, "not among the terms"),
        ({"weights": "sex"}, "must be numbers"),
        ({"y": "age"}, "measurement"),
        ({"y": "ward", "event": "east"}, "3 classes"),
        ({"y": None}, "labels"),
    ],
)
def test_bad_requests_are_named(patients, options, message):
    with pytest.raises(InputError, match=message):
        summarize(patients, **{"y": "ill"} | options)


def test_the_frame_and_the_plot_hold_each_classes_odds_ratios():
    summary = summarize(*three_classes())
    frame = summary.to_frame().filter(term="x0")
    assert frame["class"].to_list() == ["b", "c"]
    assert_allclose(frame["odds_ratio"], [4, 12])
    axes = summary.plot()
    assert_allclose([line.get_xdata()[0] for line in axes.lines[1:]], [4, 12])
    ends = [lines.get_segments()[0][:, 0] for lines in axes.collections]
    assert_allclose(ends, summary.odds_ratio_interval[:, 1])


def test_names_stay_text(patients):
    name = "<b>$\\oops{$\x1b[2J"
    table = patients.rename(columns={"age": name}).assign(ill=patients["ward"] + name)
    summary = summarize(table, "ill", columns=[name, "sex"])
    assert "\x1b" not in str(summary)
    assert "<b>" not in summary._repr_html_()
    assert "&lt;b&gt;" in summary._repr_html_()
    summary.plot(Figure().add_subplot()).figure.savefig(io.BytesIO(), format="svg")


@pytest.mark.parametrize("names", [["no", "Yes"], ["2", "10"]])
def test_labels_in_an_array_are_ordered_as_in_a_file(names):
    X, y = two_by_two()
    summary = summarize(X, np.array(names)[y])
    assert (summary.classes, summary.odds_ratio[1]) == (names, pytest.approx(4.5))


def test_labels_keep_the_order_that_their_series_declares():
    X, y = two_by_two()
    words, order = np.array(["well", "sick"])[y], ["unused", "well", "sick"]
    for labels in pd.Categorical(words, order), pl.Series(words, dtype=pl.Enum(order)):
        summary = summarize(X, labels)
        assert (summary.classes, summary.odds_ratio[1]) == (order[1:], pytest.approx(4.5))


def test_dask_data_is_not_collected_in_silence():
    X, y = two_by_two()
    with pytest.raises(InputError, match="Dask"):
        summarize(da.from_array(X), y)
