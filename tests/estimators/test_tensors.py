import numpy as np
import pytest
import torch
from sklearn.model_selection import GroupKFold

from benchmarks.problems import easy, raw
from ogive import LogisticRegression, LogisticRegressionCV, MLPClassifier

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request, monkeypatch):
    def refuse(*arguments, **options):
        raise TypeError("NumPy was handed a tensor, which it could not read on a GPU.")

    monkeypatch.setattr(torch.Tensor, "__array__", refuse)
    return request.param


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (raw, (300, 6, 3)),
        (raw, (60_000, 50)),
        (easy, (80, 900)),
        (raw, (6000, 80, 30)),
        (easy, (8000, 300, 4)),
    ],
)
def test_tensors_reach_the_optimum_and_predict_on_their_device(device, dtype, make, shape):
    problem = make(*shape)
    X, y = (
        torch.tensor(problem.X, dtype=dtype, device=device),
        torch.tensor(problem.y, device=device),
    )
    model = LogisticRegression().fit(X.requires_grad_(), y, torch.ones(len(y), device=device))
    best = LogisticRegression(tol=1e-12).fit(problem.X, problem.y)
    found, least = (problem.objective(each.coef_, each.intercept_) for each in (model, best))
    assert found <= least * (1 + 1e-6)
    for method in ("predict_proba", "predict_log_proba", "decision_function", "predict"):
        assert getattr(model, method)(X).device == X.device
    np.testing.assert_allclose(
        model.predict_proba(X).cpu().numpy(), best.predict_proba(problem.X), atol=0.01
    )
    assert model.score(X, y) == pytest.approx(best.score(problem.X, problem.y), abs=0.005)


@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc"])
def test_cross_validation_on_tensors(device, scoring):
    problem = raw(500, 10)
    X, y = (torch.tensor(values, device=device) for values in (problem.X, problem.y))
    model = LogisticRegressionCV(scoring=scoring).fit(X, y)
    expected = LogisticRegressionCV(scoring=scoring).fit(problem.X, problem.y)
    np.testing.assert_allclose(model.scores_, expected.scores_)
    assert model.predict(X).device == X.device
    assert model.score(X, y) == pytest.approx(expected.score(problem.X, problem.y))


@pytest.fixture
def rounded_products():
    torch.set_float32_matmul_precision("medium")
    yield
    assert torch.get_float32_matmul_precision() == "medium"
    assert torch.backends.cuda.matmul.fp32_precision == "tf32"
    torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize("shape", [(6000, 80, 30), (20_000, 50), (80, 900)])
def test_mixed_precision_changes_no_digit(device, shape, request):
    problem = raw(*shape)
    X = torch.tensor(problem.X, dtype=torch.float32, device=device)
    expected = LogisticRegression().fit(X, problem.y).predict_proba(X)
    request.getfixturevalue("rounded_products")
    with torch.autocast(device):
        found = LogisticRegression().fit(X, problem.y).predict_proba(X)
        assert torch.is_autocast_enabled(device)
    assert torch.equal(found, expected)


@pytest.mark.parametrize("estimator", [LogisticRegression, LogisticRegressionCV, MLPClassifier])
def test_bfloat16_is_read_as_float32(device, estimator):
    problem = easy(300, 6)
    X, y = (torch.tensor(each, device=device).bfloat16() for each in (problem.X, problem.y))
    narrow, wide = (estimator(random_state=0).fit(each, y) for each in (X, X.float()))
    assert narrow.score(X, y) == pytest.approx(wide.score(X.float(), y), rel=1e-5)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(torch.Tensor.to_sparse, "sparse"), (lambda X: X * 1j, "complex"), (lambda X: X[:0], "empty")],
)
def test_unusable_tensors_are_refused(spoil, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression().fit(spoil(torch.eye(4)), [0, 1, 0, 1])


def test_groups_and_classes_may_be_tensors(device):
    problem, given = easy(300, 6), np.arange(300) % 7
    X, y, groups = (torch.tensor(each, device=device) for each in (problem.X, problem.y, given))
    model = LogisticRegressionCV(cv=GroupKFold(3))
    expected = model.fit(problem.X, problem.y, groups=given).scores_
    np.testing.assert_allclose(model.fit(X, y, groups=groups).scores_, expected)
    assert MLPClassifier().partial_fit(X, y, classes=y.unique()).classes_.tolist() == [0, 1]
