import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_score, recall_score, roc_auc_score

from ogive.report.curves import MOST_POINTS, Ranking, calibration


@given(st.integers(0, 10_000), st.integers(1, 3))
def test_the_area_under_a_small_roc_curve_is_the_auc_ties_included(seed, decimals):
    rng = np.random.default_rng(seed)
    probabilities = rng.random(100).round(decimals)
    is_positive = rng.random(100) < probabilities
    ranking = Ranking.of(probabilities, is_positive)
    area = np.trapezoid(ranking.recall, ranking.false_alarm_rate)
    assert area == pytest.approx(roc_auc_score(is_positive, probabilities))


def test_a_rare_class_among_a_million_rows_keeps_its_shape_in_few_points():
    rng = np.random.default_rng(0)
    probabilities = rng.random(1_000_000) ** 2000
    is_positive = rng.random(1_000_000) < probabilities
    ranking = Ranking.of(probabilities, is_positive)
    assert len(ranking.thresholds) <= 2 * MOST_POINTS + 1
    assert np.diff(ranking.recall).max() < 0.01


def test_figures_at_given_thresholds_equal_scikit_learns():
    rng = np.random.default_rng(1)
    probabilities = rng.random(500).round(1)
    is_positive = rng.random(500) < probabilities
    ranking = Ranking.of(probabilities, is_positive, np.array([0.3, 2.0]))
    flagged = probabilities >= 0.3
    assert ranking.precision[0] == pytest.approx(precision_score(is_positive, flagged))
    assert ranking.recall[0] == pytest.approx(recall_score(is_positive, flagged))
    assert ranking.accuracy[0] == pytest.approx(np.mean(flagged == is_positive))
    assert np.isnan(ranking.precision[1])


def test_calibration_shows_overconfidence():
    rng = np.random.default_rng(2)
    claimed = rng.random(100_000)
    mean_claim, observed = calibration(claimed, rng.random(100_000) < claimed / 2)
    assert observed == pytest.approx(mean_claim / 2, abs=0.02)
