import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from ogive import Layer, MLPClassifier
from ogive.network import leave_one_out
from ogive.network.batches import Batch


def noisy(n_rows, strength):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, 20))
    return X, (strength * X[:, 0] + rng.logistic(size=n_rows) > 0) * 1


def test_the_full_step_matches_refitting_a_linear_model(monkeypatch):
    monkeypatch.setattr(leave_one_out, "_DAMPING", 1)
    X, y = noisy(100, 2)
    with_ones, peer = np.column_stack([X, np.ones(100)]), LogisticRegression(fit_intercept=False)
    refitted = cross_val_predict(peer, with_ones, y, cv=LeaveOneOut(), method="predict_proba")
    weights = peer.fit(with_ones, y).coef_.T
    layer, rows = Layer(weights[:-1], weights[-1], "sigmoid"), Batch(X, y[:, None], None)
    losses = leave_one_out.estimate_losses([layer], rows, np.ones(100), 1)
    assert losses.trained == pytest.approx(log_loss(y, peer.predict_proba(with_ones)))
    assert losses.left_out == pytest.approx(log_loss(y, refitted), rel=0.02)
    assert losses.guessed == pytest.approx(log_loss(y, np.full(100, y.mean())))


@pytest.mark.parametrize("hidden", [(100,), (30, 10)])
@pytest.mark.parametrize(("strength", "share_of_guessing"), [(0, 1.1), (1.5, 1)])
def test_few_noisy_rows_give_modest_probabilities(hidden, strength, share_of_guessing):
    X, y = noisy(3000, strength)
    model = MLPClassifier(hidden, random_state=0).fit(X[:300], y[:300])
    assert log_loss(y[300:], model.predict_proba(X[300:])) < share_of_guessing * np.log(2)
    assert len(model.loss_curve_) == model.n_iter_


def test_a_fit_that_is_poor_without_overfitting_keeps_its_penalty():
    X, y = noisy(365, 0)[0][:, :6], np.arange(365) < 2
    model = MLPClassifier((), random_state=0).fit(X, y)
    assert max(model.loss_curve_) < 2 * model.loss_curve_[0]
    assert not leave_one_out.Losses(trained=0.049, left_out=0.05, guessed=0.034).show_overfitting


def test_a_given_penalty_is_not_raised():
    X, y = noisy(300, 0)
    assert MLPClassifier(alpha=1, random_state=0).fit(X, y).score(X, y) > 0.98


def test_running_out_of_epochs_under_a_raised_penalty_warns():
    X, y = noisy(300, 0)
    n_epochs = MLPClassifier(random_state=0).fit(X, y).n_iter_
    with pytest.warns(ConvergenceWarning):
        MLPClassifier(random_state=0, max_iter=n_epochs - 2).fit(X, y)
