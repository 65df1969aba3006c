import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as oracle

from ogive import loss
from ogive.workflow.metrics import lift, measure


@pytest.mark.parametrize("n_classes", [2, 4])
def test_figures_equal_scikit_learns(n_classes):
    rng = np.random.default_rng(0)
    labels = rng.integers(n_classes, size=300)
    scores = rng.normal(size=(300, 1 if n_classes == 2 else n_classes))
    if n_classes == 2:
        scores = (scores + labels[:, None]).round()  # with many ties
    chances = loss.probabilities(scores)
    predicted = chances.argmax(axis=1)

    found = measure(scores, labels, list("abcd")[:n_classes])

    assert found["accuracy"] == oracle.accuracy_score(labels, predicted)
    assert found["log_loss"] == pytest.approx(oracle.log_loss(labels, chances))
    ranked = chances[:, 1] if n_classes == 2 else chances
    assert found["auc"] == pytest.approx(oracle.roc_auc_score(labels, ranked, multi_class="ovr"))
    assert found["confusion"] == oracle.confusion_matrix(labels, predicted).tolist()
    precision, recall, _, _ = oracle.precision_recall_fscore_support(
        labels, predicted, average=None
    )
    assert [each["precision"] for each in found["per_class"]] == pytest.approx(precision)
    assert [each["recall"] for each in found["per_class"]] == pytest.approx(recall)
    interval = binomtest(int((labels == predicted).sum()), 300).proportion_ci(method="wilson")
    assert found["accuracy_interval"] == pytest.approx(list(interval))


def test_one_class_has_no_auc():
    assert measure(np.ones((3, 1)), np.ones(3, int), ["a", "b"])["auc"] is None


@pytest.mark.parametrize("rare", [0, 1])
def test_a_rare_class_gets_its_lift_whichever_comes_first(rare):
    is_rare = np.arange(100) < 5
    labels = np.where(is_rare, rare, 1 - rare)
    found = measure(labels[:, None] - 0.5, labels, ["a", "b"])
    assert (found["rare_class"], found["lift"]) == ("ab"[rare], 10)


def test_scores_that_all_tie_give_no_lift_however_the_rows_are_sorted():
    assert lift(np.zeros(100), np.arange(100) < 10) == pytest.approx(1)
