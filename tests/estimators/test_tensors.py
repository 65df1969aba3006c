import numpy as np
import pytest
import torch

from benchmarks.problems import easy, raw
from ogive import LogisticRegression, LogisticRegressionCV

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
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
        model.predict_proba(X).cpu(), best.predict_proba(problem.X), atol=0.01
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
