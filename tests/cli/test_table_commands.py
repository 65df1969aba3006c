from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import LogisticRegression

import ogive


@pytest.fixture
def model(run, customers):
    run("train", customers, "--target", "churn")
    return "model.ogive"


def test_the_unpenalised_model_gives_the_published_admission_chance(run, data):
    run("train", data / "course/ex2data1.txt", "--target", 3, "--features", "linear", "--C", "inf")
    Path("new.txt").write_text("45,85\n")
    assert run.table("predict", "model.ogive", "new.txt")["p_1"][0] == pytest.approx(0.776291, 1e-6)
    figures = run.json("evaluate", "model.ogive", data / "course/ex2data1.txt")
    assert (figures["accuracy"], figures["log_loss"]) == pytest.approx((0.89, 0.203498), abs=1e-6)


def test_c_is_chosen_by_cross_validation_unless_it_is_given(run, customers):
    chosen = run.json("train", customers, "--target", "churn")
    curve = chosen["cross_validation"]
    assert chosen["C"] == curve["Cs"][np.argmin(curve["log_losses"])]
    assert "cross_validation" not in run.json("train", customers, "--target", "churn", "--C", 2)


@pytest.mark.parametrize("C", [None, 1, np.inf])
def test_curved_features_are_chosen_only_where_the_truth_bends(C):
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(1000, 4)), rng.logistic(size=1000)
    for log_odds, expected in [(X.sum(axis=1), "linear"), (X[:, 0] ** 2 - 1, "curved")]:
        model = ogive.train(pl.DataFrame(X).with_columns(y=noise < log_odds), target="y", C=C)
        assert model.results["features"] == expected


def test_the_same_input_gives_the_same_file_and_an_earlier_model_is_kept(run, customers, model):
    run("train", customers, "--target", "churn")
    assert Path("model-2.ogive").read_bytes() == Path(model).read_bytes()


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_frames_give_the_model_that_the_file_gives(customers, model, read):
    frame = read(customers)
    from_frame = ogive.train(frame, target="churn")
    assert from_frame.predict_proba(frame) == pytest.approx(
        ogive.load(model).predict_proba(customers), abs=1e-6
    )
    assert set(from_frame.predict(frame)) == {"no", "yes"}


def test_predictions_keep_the_rows_in_order_with_the_chosen_columns(run, customers, model):
    run("predict", model, customers, "--keep", "id", "--explain", "-o", "out.parquet")
    table = pl.read_parquet("out.parquet")
    assert table.columns[:4] == ["source", "prediction", "p_no", "p_yes"]
    assert table["source"].to_list() == list(range(1, 601))
    assert table["id"].equals(pl.read_csv(customers)["id"])
    assert table["reason_1"].str.contains("x1").mean() > 0.4


def test_a_kept_column_that_csv_cannot_hold(run, customers, model):
    frame = pl.read_csv(customers).with_columns(wait=pl.duration(hours=2), tags=pl.lit([1, 2]))
    frame.write_parquet("typed.parquet")
    assert run.table("predict", model, "typed.parquet", "--keep", "wait")["wait"][0] == "PT2H"
    assert "'tags'" in run.error("predict", model, "typed.parquet", "--keep", "tags")


@pytest.mark.parametrize(("options", "column"), [((), "p_yes"), (("--rank-by", "no"), "p_no")])
def test_top_ranks_the_rows(run, customers, model, options, column):
    everyone = run.table("predict", model, customers)
    top = run.table("predict", model, customers, "--top", 7, *options)
    assert top.equals(everyone.sort(column, descending=True).head(7))


def test_a_threshold_moves_predictions_and_figures_alike(run, customers, model):
    table = run.table("predict", model, customers, "--threshold", 0.8)
    assert ((table["prediction"] == "yes") == (table["p_yes"] >= 0.8)).all()
    accuracy = (table["prediction"] == pl.read_csv(customers)["churn"]).mean()
    assert run.json("evaluate", model, customers, "--threshold", 0.8)["accuracy"] == accuracy


def test_unseen_categories_are_counted(run, customers, model):
    pl.read_csv(customers).head(3).with_columns(plan=pl.lit("gold")).write_csv("new.csv")
    assert "3 in plan" in run("predict", model, "new.csv").stderr


def test_a_rare_class_leads_with_auc_and_a_dominant_column_is_questioned(run, data):
    output = run("train", data / "tables/bank-additional.csv", "--target", "y").stdout
    assert output.index("AUC") < output.index("accuracy")
    assert "times its share of 'yes'" in output
    assert "Is it known beforehand? If not, train again with --drop duration" in output


def test_reports_and_the_notebook_view_are_written(run, customers):
    run("train", customers, "--target", "churn", "--report", "train.html")
    run("evaluate", "model.ogive", customers, "--report", "evaluate.html")
    assert f"ogive train {customers} --target churn" in Path("train.html").read_text()
    assert "ogive evaluate model.ogive" in Path("evaluate.html").read_text()
    assert "x1" in ogive.load("model.ogive")._repr_html_()


def test_names_in_the_data_cannot_drive_the_terminal(run, customers):
    customers.write_text(customers.read_text().replace("yes", "\x1b[2J[red]yes"))
    output = run("train", customers, "--target", "churn").output
    assert "\x1b" not in output
    assert "[red]yes" in output


def test_a_libsvm_model_is_the_optimum_on_the_columns_as_they_stand(run, data):
    path = data / "sparse/heart_scale"
    run("train", path, "--C", 0.1, "--l1-ratio", 0.5)
    X, y = load_svmlight_file(path)
    oracle = LogisticRegression(alpha=10, l1_ratio=0.5, solver="newton-cd-gram", tol=1e-10)
    expected = oracle.fit(X.toarray(), y).predict_proba(X)
    assert ogive.load("model.ogive").predict_proba(path) == pytest.approx(expected, abs=1e-4)


def test_a_libsvm_test_file_may_be_narrower_or_wider(run, data):
    run("train", data / "sparse/heart_scale")
    Path("new").write_text("1 2:1\n1 2:1 500:3\n2:1\n")
    assert run.table("predict", "model.ogive", "new")["p_1"].n_unique() == 1
