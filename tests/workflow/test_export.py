import json

import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ogive
from tests.cases import normal_columns, three_classes
from tests.pictures import class_folders, photo


def run(exported, **inputs):
    onnx.checker.check_model(exported, full_check=True)
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    return session.run(["probabilities"], inputs)[0]


@pytest.mark.parametrize(
    "options",
    [{"C": 1e4}, {"hidden": [8, 6, 6, 5], "activation": "gelu,relu,tanh,sigmoid"}],
)
def test_a_pixel_model_agrees_with_onnxruntime(tmp_path, options):
    model = ogive.train(class_folders(tmp_path / "pictures"), size=16, **options)
    pictures = np.stack([photo(seed, (16, 16)) for seed in range(20)])
    ogive.to_onnx(model, tmp_path / "m.onnx")
    exported = onnx.load(tmp_path / "m.onnx")
    assert run(exported, pictures=pictures) == pytest.approx(
        model.predict_proba(pictures), abs=1e-6
    )
    assert json.loads(exported.metadata_props[0].value) == ["blue", "green", "red"]


@pytest.mark.parametrize("case", [normal_columns, three_classes])
@pytest.mark.parametrize(
    "estimator",
    [
        ogive.LogisticRegression(),
        ogive.LogisticRegression(fit_intercept=False),
        ogive.LogisticRegressionCV(Cs=2, cv=2),
        ogive.MLPClassifier((5,), activation="identity", random_state=0),
    ],
)
def test_an_estimator_agrees_with_onnxruntime(estimator, case):
    X, y = case()
    probabilities = run(ogive.to_onnx(estimator.fit(X, y)), X=X.astype(np.float32))
    assert probabilities.dtype == np.float32
    assert probabilities == pytest.approx(estimator.predict_proba(X), abs=1e-6)


def test_float64_keeps_the_digits_of_a_timestamp():
    X, y = normal_columns()
    X[:, 2] += 1.6e9
    estimator = ogive.LogisticRegression().fit(X, y).sparsify()
    probabilities = run(ogive.to_onnx(estimator, dtype=np.float64), X=X)
    assert probabilities == pytest.approx(estimator.predict_proba(X), abs=1e-6)


def test_several_labels_keep_a_probability_each():
    X, _ = normal_columns(100)
    estimator = ogive.MLPClassifier((4,), random_state=0).fit(X, X[:, :2] > 0)
    probabilities = run(ogive.to_onnx(estimator, dtype=np.float64), X=X)
    assert probabilities == pytest.approx(estimator.predict_proba(X), abs=1e-6)


def test_what_cannot_be_exported_whole_is_refused(tmp_path):
    X, y = normal_columns()
    table = ogive.train(pl.DataFrame({"x": X[:, 0], "y": y}), target="y", C=1)
    pipeline = make_pipeline(StandardScaler(), ogive.LogisticRegression()).fit(X, y)
    for model, reason in [
        (table, "columns"),
        (pipeline, "Pipeline"),
        (ogive.MLPClassifier(), "not fitted"),
    ]:
        with pytest.raises(ogive.InputError, match=reason):
            ogive.to_onnx(model, tmp_path / "m.onnx")
    assert not any(tmp_path.iterdir())
