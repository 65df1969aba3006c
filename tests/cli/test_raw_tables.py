"""Real and untidy tables, from the file to the predictions."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.preprocessing import PolynomialFeatures

from ogive import LogisticRegression


def probabilities(run, training, later, *options):
    run("train", training, "--target", "churn", "-o", "m.ogive", *options)
    return run.table("predict", "m.ogive", later)["p_yes"].to_numpy()


def test_a_european_export_gives_the_clean_file_s_model(run, customers):
    lines = customers.read_text().replace(",", ";").replace(".", ",").splitlines()
    untidy = ["Kunden;;;;;;", "", *lines[:100], "", ";;;;;;", *lines[100:], ""]
    Path("untidy.csv").write_text("\r\n".join(untidy), encoding="utf-8-sig")
    clean = probabilities(run, customers, customers)
    assert np.array_equal(probabilities(run, "untidy.csv", customers), clean)
    assert np.array_equal(probabilities(run, customers, "untidy.csv"), clean)


@pytest.mark.parametrize(("trained", "later"), [".,", ",."])
def test_a_lone_row_may_have_the_other_decimal_mark(run, trained, later):
    doses = np.random.default_rng(0).uniform(4, 8, 100)
    rows = "".join(f"{dose:.2f};{'yes' if dose > 6 else 'no'}\n" for dose in doses)
    Path("doses.csv").write_text("dose;churn\n" + rows.replace(".", trained))
    Path("one.csv").write_text(f"dose;note\n4{later}068;a\n")
    assert probabilities(run, "doses.csv", "one.csv")[0] < 0.5


@pytest.mark.parametrize(
    ("line", "text"),
    [
        (301, "x1,x2,x3,x4,id,plan,churn"),
        (602, "12.5,3.25,-8.5,1.75,Total,,"),
        (77, "0.5.1,1,1,1,C9999,pro,no"),
    ],
)
def test_a_bad_line_is_named_and_the_column_stays_numeric(run, customers, line, text):
    lines = customers.read_text().splitlines()
    lines.insert(line - 1, text)
    customers.write_text("\n".join(lines))
    results = run.json("train", customers, "--target", "churn")
    assert f"line {line} " in " ".join(results["notices"])
    assert results["columns"][0]["read_as"] == "number"
    assert results["classes"] == ["no", "yes"]


def test_prediction_goes_by_column_name(run, customers):
    clean = probabilities(run, customers, customers)
    frame = pl.read_csv(customers).drop("id", "churn")
    changed = frame.with_columns(frame["plan"].scatter([0, 1], "gold"), extra=1)
    changed.select(changed.columns[::-1]).rename(str.upper).write_csv("changed.csv")
    result = run("predict", "m.ogive", "changed.csv")
    assert np.array_equal(pl.read_csv(result.stdout.encode())["p_yes"][2:], clean[2:])
    assert "2 in plan" in result.stderr
    frame.drop("x2").write_csv("narrow.csv")
    assert "'x2'" in run.error("predict", "m.ogive", "narrow.csv")


def test_without_a_header_the_target_may_be_left_out(run, customers):
    frame = pl.read_csv(customers).select("churn", "x1", "x2", "plan")
    frame.write_csv("bare.csv", include_header=False)
    frame.drop("churn").head(1).write_csv("one.csv", include_header=False)
    run("train", "bare.csv", "--target", 1, "-o", "m.ogive")
    first = run.table("predict", "m.ogive", "bare.csv")["p_yes"][0]
    assert run.table("predict", "m.ogive", "one.csv")["p_yes"].to_list() == pytest.approx([first])


def test_columns_can_be_dropped_or_made_categories(run, data):
    options = "--target", "admit", "--drop", "gre", "--categorical", "rank"
    columns = run.json("train", data / "tables/binary.csv", *options)["columns"]
    assert [column["read_as"] for column in columns] == ["target", "dropped", "number", "category"]


def test_a_wrong_target_is_refused_with_the_reason(run, customers):
    assert "nearest: 'churn'" in run.error("train", customers, "--target", "chrun")
    assert "an id" in run.error("train", customers, "--target", "id")
    assert "a measurement" in run.error("train", customers, "--target", "x1")
    assert "--target" in run.error("train", customers)


@pytest.mark.parametrize(
    ("name", "target", "n_rows", "lowest_auc", "dominant"),
    [
        ("tables/bank-additional.csv", "y", 4119, 0.9, "duration"),
        ("tables/titanic3.xlsx", "survived", 1309, 0.97, "boat"),
        ("tables/titanic.csv", "Survived", 891, 0.8, None),
        ("tables/Telco-Customer-Churn.csv", "Churn", 7043, 0.83, None),
        ("tables/german.csv", "21", 1000, 0.72, None),
        ("tables/pima-indians-diabetes.csv", "last", 768, 0.75, None),
        ("tables/binary.csv", "admit", 400, 0.55, None),
        ("tables/sex2.csv", "case", 239, 0.55, None),
        ("course/ex2data1.txt", "3", 100, 0.9, None),
    ],
)
def test_reference_tables_work_as_they_are(run, data, name, target, n_rows, lowest_auc, dominant):
    results = run.json("train", data / name, "--target", target, "-o", "m.ogive")
    assert results["test"]["auc"] > lowest_auc
    assert results.get("dominant", {}).get("column") == dominant
    assert len(run.table("predict", "m.ogive", data / name, "--explain")) == n_rows


def test_adult(run, data):
    training, test = data / "tables/adult-train.csv", data / "tables/adult-test.csv"
    results = run.json("train", training, "--target", 15, "--test", test)
    assert results["test"]["n"] == 16281
    assert results["test"]["auc"] >= 0.92
    assert "'>50K.'" in " ".join(results["notices"])


def test_sms_spam(run, data):
    results = run.json("train", data / "sparse/sms.tsv", "--target", 1)
    assert results["train"]["n"] + results["test"]["n"] == 5574
    assert results["test"]["accuracy"] >= 0.98


def test_degree_six_gives_the_published_accuracy(run, data):
    rows = np.loadtxt(data / "course/ex2data2.txt", delimiter=",")
    terms = PolynomialFeatures(6, include_bias=False).fit_transform(rows[:, :2])
    assert LogisticRegression(C=1).fit(terms, rows[:, 2]).score(terms, rows[:, 2]) == 98 / 118
    results = run.json("train", data / "course/ex2data2.txt", "--target", 3, "--degree", 6)
    assert results["train"]["accuracy"] > 0.8
