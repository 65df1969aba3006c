from pathlib import Path

import polars as pl
import pytest


@pytest.fixture
def counts(run):
    """10 of 40 recover on the placebo, and 30 of 50 on the drug."""
    Path("trial.csv").write_text(
        "=arm,well,n\nplacebo,no,30\nplacebo,yes,10\ntreated,no,20\ntreated,yes,30\n"
    )
    return "summary", "trial.csv", "--target", "well", "--weights", "n"


def test_it_prints_r_s_figures_under_a_header(run, data):
    text = run("summary", data / "tables/binary.csv", "--target=admit", "--categorical=rank").stdout
    for words in ("the event is 1", "maximum likelihood", "classical", "rank = 1", "458.52"):
        assert words in text
    assert "rank[4]    -1.551464   0.417832" in text


@pytest.mark.parametrize(
    ("options", "odds_ratio"),
    [
        ([], 4.5),
        (["--event", "no"], 1 / 4.5),
        (["--reference-class", "yes"], 1 / 4.5),
        (["--reference", "1=treated"], 1 / 4.5),
        (["--robust", "--level", "0.9", "--columns", "=arm"], 4.5),
        (["--firth"], 30.5 * 30.5 / 10.5 / 20.5),
    ],
)
def test_json(run, counts, options, odds_ratio):
    found = run.json(*counts, *options)
    assert found["n"] == 90
    assert found["terms"][1]["odds_ratio"] == pytest.approx(odds_ratio)


def test_json_has_null_for_a_redundant_term(run, data):
    found = run.json("summary", data / "tables/Telco-Customer-Churn.csv", "--target", "churn")
    without = [term["term"] for term in found["terms"] if term["estimate"] is None]
    assert without == found["redundant"]
    assert len(without) == 7


def test_the_csv_keeps_a_formula_as_text(run, counts):
    run(*counts, "-o", "terms.csv")
    table = pl.read_csv("terms.csv")
    assert table["term"].to_list() == ["intercept", "'=arm[treated]"]
    assert table["std_error"].round(6).to_list() == [0.365148, 0.465475]


def test_errors(run, counts):
    assert "destroy" in run.error(*counts, "-o", "trial.csv")
    assert "rank=4" in run.error(*counts, "--reference", "treated")
    assert "nearest: 'well'" in run.error("summary", "trial.csv", "--target", "wel")
