import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from ogive import InputError, Layer, cost_and_gradient, forward
from ogive.network import ACTIVATIONS, output_scores
from ogive.network.losses import LOSSES


def random_problem(activations, output, rng, n_rows=7):
    n_outputs, last, y = {
        "binary": (1, "sigmoid", rng.integers(2, size=n_rows)),
        "softmax": (3, "softmax", rng.integers(3, size=n_rows)),
        "multilabel": (3, "sigmoid", rng.integers(2, size=(n_rows, 3))),
    }[output]
    shapes = pairwise([4, *[3] * len(activations), n_outputs])
    layers = [
        Layer(rng.normal(size=shape), rng.normal(size=shape[1]), activation)
        for shape, activation in zip(shapes, [*activations, last], strict=True)
    ]
    return layers, rng.normal(size=(n_rows, 4)), y


def assert_matches_finite_differences(layers, evaluate):
    for layer, slopes in zip(layers, evaluate()[1], strict=True):
        for values, slope in zip((layer.weights, layer.bias), slopes, strict=True):
            for index in np.ndindex(values.shape):
                values[index] += 1e-6
                above = evaluate()[0]
                values[index] -= 2e-6
                below = evaluate()[0]
                values[index] += 1e-6
                assert slope[index] == pytest.approx((above - below) / 2e-6, abs=1e-7)


@pytest.mark.parametrize("output", ["binary", "softmax", "multilabel"])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_finite_differences_confirm_every_activation_and_loss(activation, loss, output):
    layers, X, y = random_problem([activation] * 2, output, np.random.default_rng(0))
    assert_matches_finite_differences(layers, lambda: cost_and_gradient(layers, X, y, loss=loss))


@given(
    st.lists(st.sampled_from(list(ACTIVATIONS)), max_size=3),
    st.sampled_from(["binary", "softmax", "multilabel"]),
    st.sampled_from([np.asarray, sparse.csr_array]),
    st.integers(0, 1000),
)
def test_finite_differences_confirm_penalty_weights_and_dropout(activations, output, store, seed):
    rng = np.random.default_rng(seed)
    layers, X, y = random_problem(activations, output, rng)
    options = {"penalty": 0.3, "weights": rng.random(len(X)), "dropout": 0.3}
    assert_matches_finite_differences(
        layers,
        lambda: cost_and_gradient(layers, store(X), y, rng=np.random.default_rng(1), **options),
    )


def test_activations_and_cost_equal_pytorchs():
    layers, X, y = random_problem(list(ACTIVATIONS), "softmax", np.random.default_rng(1))
    functions = {
        "gelu": torch.nn.GELU("tanh"),
        "identity": torch.nn.Identity(),
        "softmax": torch.nn.Softmax(1),
    }
    expected = torch.tensor(X)
    for layer, activations in zip(layers, forward(layers, X), strict=True):
        z = expected @ torch.tensor(layer.weights) + torch.tensor(layer.bias)
        expected = (functions.get(layer.activation) or getattr(torch, layer.activation))(z)
        np.testing.assert_allclose(activations, expected, atol=1e-12)
    np.testing.assert_allclose(output_scores(layers, X), z)
    cost = torch.nn.functional.cross_entropy(z, torch.tensor(y))
    assert cost_and_gradient(layers, X, y)[0] == pytest.approx(cost.item())


@pytest.mark.parametrize(
    ("loss", "cost"), [("log_loss", np.log(2)), ("squared_error", 0.25), ("absolute_error", 0.5)]
)
@pytest.mark.parametrize("shape", [(3,), (3, 1), (1, 3)])
def test_an_undecided_neuron_has_the_known_cost(loss, cost, shape):
    neuron, y = [Layer(np.zeros((2, 1)), np.zeros(1), "sigmoid")], np.reshape([0, 1, 1], shape)
    assert cost_and_gradient(neuron, np.ones((3, 2)), y, loss=loss)[0] == pytest.approx(cost)


def test_dropout_keeps_the_mean_activation():
    layers = [
        Layer(np.ones((1, 20_000)), np.zeros(20_000), "relu"),
        Layer(np.zeros((20_000, 1)), np.zeros(1), "sigmoid"),
    ]
    rng = np.random.default_rng(0)
    _, (_, (dW, _)) = cost_and_gradient(layers, [[1.0]], [0], dropout=0.25, rng=rng)
    assert np.mean(dW == 0) == pytest.approx(0.25, abs=0.01)
    assert dW.mean() == pytest.approx(0.5, abs=0.01)


def test_a_learners_slips_are_named():
    layers, X, y = random_problem([], "binary", np.random.default_rng(0))
    with pytest.raises(InputError, match=r"X\.T"):
        forward(layers, X.T)
    with pytest.raises(InputError, match="between 0 and 1"):
        cost_and_gradient(layers, X, 2 * y - 1)
    with pytest.raises(InputError, match=r"y is \(6,\)"):
        cost_and_gradient(layers, X, y[1:])
    with pytest.raises(InputError, match="Unknown loss"):
        cost_and_gradient(layers, X, y, loss="hinge")
    with pytest.raises(InputError, match=r"\(n_in, n_out\)"):
        Layer(np.zeros((1, 4)), np.zeros(1), "relu")
    with pytest.raises(InputError, match="Unknown activation"):
        Layer(np.zeros((4, 1)), np.zeros(1), "swish")


def test_predicting_needs_only_numpy():
    code = "import sys, ogive.network; print({'sklearn', 'numba', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_layers_that_do_not_fit_each_other_are_named():
    first, last = Layer([[1, 2]], [0, 0], "relu"), Layer([[1], [2], [3]], [0], "sigmoid")
    with pytest.raises(InputError, match="Layer 0 gives 2 activations, but the next takes 3"):
        cost_and_gradient([first, last], [[1.0]], [1])
