"""The results that the Deep Learning Specialization publishes for its cat pictures."""

from itertools import pairwise

import h5py
import numpy as np
import pytest

from ogive import MLPClassifier
from ogive.matrix import as_matrix
from ogive.network.training import train_network

# fmt: off
NEURON_COSTS = [
    0.693147, 0.584508, 0.466949, 0.376007, 0.331463, 0.303273, 0.279880, 0.260042, 0.242941,
    0.228004, 0.214820, 0.203078, 0.192544, 0.183033, 0.174399, 0.166521, 0.159305, 0.152667,
    0.146542, 0.140872,
]
FOUR_LAYER_COSTS = [
    0.771749, 0.672053, 0.648263, 0.611507, 0.567047, 0.540138, 0.527930, 0.465477, 0.369126,
    0.391747, 0.315187, 0.272700, 0.237419, 0.199601, 0.189263, 0.161189, 0.148214, 0.137775,
    0.129740, 0.121225, 0.113821, 0.107839, 0.102855, 0.100897, 0.092878,
]
# fmt: on


@pytest.fixture(scope="module")
def cats(data):
    parts = {}
    for part in ("train", "test"):
        with h5py.File(data / "course" / f"{part}_catvnoncat.h5") as file:
            parts[part] = file[f"{part}_set_x"][:].reshape(-1, 12288), file[f"{part}_set_y"][:]
    return parts


def descend(cats, hidden, spread, rate, iterations):
    rng = np.random.RandomState(1)
    start = spread and [
        (rng.randn(n_out, n_in).T * spread(n_in), np.zeros(n_out))
        for n_in, n_out in pairwise([12288, *hidden, 1])
    ]
    model = MLPClassifier(
        hidden, solver="gd", learning_rate_init=rate, max_iter=iterations, initial_weights=start
    )
    pixels, y = cats["train"]
    model.fit(pixels / 255, y)
    return model.loss_curve_[::100], [model.score(X / 255, y) for X, y in cats.values()]


def test_single_neuron(cats):
    costs, accuracies = descend(cats, (), None, 0.005, 2000)
    assert costs == pytest.approx(NEURON_COSTS, abs=5e-7)
    assert accuracies == [207 / 209, 0.7]


def test_single_neuron_from_bytes(cats):
    pixels, y = cats["train"]
    options = {"solver": "gd", "learning_rate": 0.005, "epochs": 2000, "C": np.inf}
    trained = train_network(as_matrix(pixels, scale=1 / 255), y, 2, **options)
    assert trained.loss_curve[::100] == pytest.approx(NEURON_COSTS, abs=5e-7)


def test_two_layers(cats):
    costs, accuracies = descend(cats, (7,), lambda n_in: 0.01, 0.0075, 2500)
    assert [*costs[:2], costs[24]] == pytest.approx([0.693050, 0.646432, 0.048555], abs=5e-7)
    assert accuracies == [1, 0.72]


def test_four_layers(cats):
    costs, accuracies = descend(cats, (20, 7, 5), lambda n_in: n_in**-0.5, 0.0075, 2500)
    assert costs == pytest.approx(FOUR_LAYER_COSTS, abs=5e-7)
    assert accuracies == [206 / 209, 0.8]


def test_the_default_solver_learns_raw_pixels(cats):
    model = MLPClassifier(random_state=0).fit(*cats["train"])
    assert model.score(*cats["train"]) > 0.98
    assert model.score(*cats["test"]) > 0.6
