import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import special

from ogive import loss

SCORES = arrays(float, (5, 3), elements=st.floats(-500, 500))
LABELS = np.array([0, 1, 2, 1, 0])


@given(SCORES)
def test_softmax_loss_agrees_with_scipy(scores):
    losses, residual = loss.softmax_loss(scores, LABELS)
    expected = -special.log_softmax(scores, axis=1)[np.arange(5), LABELS]
    np.testing.assert_allclose(losses, expected, atol=1e-12)
    chances = special.softmax(scores, axis=1)
    np.testing.assert_allclose(residual, chances - np.eye(3)[LABELS], atol=1e-14)


@given(SCORES)
def test_sigmoid_loss_keeps_the_digits_of_a_tiny_loss(scores):
    losses, residual = loss.sigmoid_loss(scores, np.ones_like(scores))
    np.testing.assert_allclose(losses, -special.log_expit(scores), rtol=1e-12)
    np.testing.assert_allclose(residual, -special.expit(-scores), rtol=1e-12)


def test_scores_far_below_zero():
    scores = np.array([[-900.0, -905, -2000]])
    np.testing.assert_allclose(loss.probabilities(scores), [[0.993307, 0.006693, 0]], atol=5e-7)
    assert loss.log_probabilities(scores)[0, 2] == pytest.approx(-1100.006715)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_two_classes_at_the_extremes(dtype):
    scores = np.array([[-1e30], [0], [1e30]], dtype)
    chances = loss.probabilities(scores)
    np.testing.assert_allclose(chances, [[1, 0], [0.5, 0.5], [0, 1]], atol=1e-20)
    assert chances.dtype == dtype
    assert np.isfinite(loss.log_probabilities(scores)).all()


@given(SCORES)
def test_tensors_give_the_same_loss(scores):
    on_tensors = loss.softmax_loss(torch.tensor(scores), torch.tensor(LABELS))
    for found, expected in zip(on_tensors, loss.softmax_loss(scores, LABELS), strict=True):
        np.testing.assert_allclose(found.numpy(), expected, atol=1e-12)
