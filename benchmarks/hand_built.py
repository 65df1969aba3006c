"""The pipeline that a careful scikit-learn user writes for a table, and a script that runs it."""

import sys

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def pipeline() -> Pipeline:
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
    )
    return make_pipeline(columns, LogisticRegression(max_iter=1000))


def main(path: str) -> None:
    """Fit four fifths of the benchmark's large table, and print the log loss on the rest."""
    frame = pd.read_csv(path, parse_dates=["day"]).drop(columns="id")
    labels = frame.pop("y")
    frame = frame.assign(month=frame["day"].dt.month.astype(str), day=frame["day"].astype("int64"))
    training, test, known, unknown = train_test_split(
        frame, labels, test_size=0.2, stratify=labels, random_state=0
    )
    print(log_loss(unknown, pipeline().fit(training, known).predict_proba(test)))


if __name__ == "__main__":
    main(sys.argv[1])
