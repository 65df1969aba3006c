"""Networks against PyTorch, scikit-learn and the textbook's NumPy loop."""

import warnings
from collections.abc import Callable, Iterator
from itertools import pairwise

import h5py
import numpy as np
import sklearn.neural_network
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import REFERENCE_DATA, Result, best_time, fashion_mnist
from ogive import MLPClassifier

BATCH_SIZE = 200
EPOCHS = 3


def pixels(part: str = "train") -> tuple[np.ndarray, np.ndarray]:
    X, y = fashion_mnist(part)
    return X / np.float32(255), y


def estimator_epochs(kind: type, hidden: tuple[int, ...], X: np.ndarray, y: np.ndarray) -> Callable:
    """Through the public `fit`, input checks and starting weights included."""
    model = kind(hidden, solver="adam", batch_size=BATCH_SIZE, max_iter=EPOCHS, random_state=0)

    def train() -> None:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(X, y)

    return train


def torch_epochs(hidden: tuple[int, ...], X: np.ndarray, y: np.ndarray) -> Callable:
    """A bare loop over tensors, which is faster than a DataLoader."""
    import torch

    modules = []
    for n_in, n_out in pairwise([X.shape[1], *hidden, int(y.max()) + 1]):
        modules += [torch.nn.Linear(n_in, n_out), torch.nn.ReLU()]
    network = torch.nn.Sequential(*modules[:-1])
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    inputs, labels = torch.from_numpy(X), torch.from_numpy(y)

    def train() -> None:
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(y)).split(BATCH_SIZE):
                optimiser.zero_grad()
                torch.nn.functional.cross_entropy(network(inputs[rows]), labels[rows]).backward()
                optimiser.step()

    return train


def warm_time(work: Callable) -> float:
    work()
    return best_time(work)


def epoch_time(train: Callable) -> float:
    return best_time(train, budget=2.5) / EPOCHS


def adam_epochs() -> Iterator[Result]:
    X, y = pixels()
    for hidden, target in [((100,), 1.5), ((1024,), 1), ((512, 512, 512), 1), ((64,) * 8, 1)]:
        name = f"Adam epoch, {'-'.join(map(str, [784, *hidden, 10]))}"
        seconds = epoch_time(estimator_epochs(MLPClassifier, hidden, X, y))
        yield Result(
            name, seconds, "PyTorch, fused", epoch_time(torch_epochs(hidden, X, y)), target
        )
        if hidden == (100,):
            peer = estimator_epochs(sklearn.neural_network.MLPClassifier, hidden, X, y)
            yield Result(name, seconds, "scikit-learn", epoch_time(peer), 2)


def race_defaults(name: str, peer: object, peer_name: str, data: list, target: float | None):
    X, X_test, y, y_test = data
    model = MLPClassifier(random_state=0)
    seconds = warm_time(lambda: model.fit(X, y))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        peer_seconds = best_time(lambda: peer.fit(X, y))
    note = (
        f"test accuracy {model.score(X_test, y_test):.1%} against {peer.score(X_test, y_test):.1%}"
    )
    return Result(f"default network, {name}", seconds, peer_name, peer_seconds, target, note)


def defaults() -> Iterator[Result]:
    (X, y), (X_test, y_test) = pixels(), pixels("t10k")
    peer = sklearn.neural_network.MLPClassifier(early_stopping=True, random_state=0)
    data = [X, X_test, y, y_test]
    yield race_defaults("Fashion-MNIST", peer, "scikit-learn, early stopping", data, 4)

    for name, load in [("breast cancer", load_breast_cancer), ("digits", load_digits)]:
        peer = make_pipeline(StandardScaler(), sklearn.neural_network.MLPClassifier(random_state=0))
        data = train_test_split(*load(return_X_y=True), random_state=0)
        yield race_defaults(name, peer, "scikit-learn, scaled", data, None)


def cat_descent() -> Iterator[Result]:
    with h5py.File(REFERENCE_DATA / "course" / "train_catvnoncat.h5") as file:
        y = file["train_set_y"][:]
        X = file["train_set_x"][:].reshape(len(y), -1) / 255
    rate, iterations = 0.005, 2000

    def plain_loop() -> float:
        w, b = np.zeros(X.shape[1]), 0.0
        for _ in range(iterations):
            p = 1 / (1 + np.exp(-(X @ w + b)))
            cost = -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))
            w -= rate * (X.T @ (p - y)) / len(y)
            b -= rate * np.mean(p - y)
        return cost

    model = MLPClassifier((), solver="gd", learning_rate_init=rate, max_iter=iterations)
    seconds, peer_seconds = warm_time(lambda: model.fit(X, y)), best_time(plain_loop, 2)
    note = f"last cost {model.loss_:.6f} against {plain_loop():.6f}"
    yield Result("gradient descent on the cats", seconds, "NumPy loop", peer_seconds, 2, note)


BENCHMARKS = {"network-epoch": adam_epochs, "network-defaults": defaults, "cats": cat_descent}
