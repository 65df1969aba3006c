import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ogive.workflow.splits import deal, make_folds, sample_rows


def test_each_fold_gets_a_fifth_of_each_class():
    labels = np.repeat([0, 1, 2], [100, 50, 12])
    fold = deal(labels, None, seed=0)
    for label, fifth in [(0, {20}), (1, {10}), (2, {2, 3})]:
        assert set(np.bincount(fold[labels == label])) == fifth


def test_the_seed_decides_the_split():
    labels = np.arange(100) % 2
    assert (deal(labels, None, 1) == deal(labels, None, 1)).all()
    assert (deal(labels, None, 1) != deal(labels, None, 2)).any()


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=1), st.integers(0, 9))
def test_copies_stay_together_and_every_fold_trains_on_every_class(examples, seed):
    labels, groups = np.array(examples).T
    for training, held_out in make_folds(labels, groups, seed):
        assert not set(groups[training]) & set(groups[held_out])
        assert set(labels[training]) == set(labels)
        assert len(training) + len(held_out) == len(labels)


def test_a_sample_is_bounded_and_keeps_a_rare_class():
    labels = np.zeros(200_000, int)
    labels[-12:] = 1
    rows = sample_rows(labels, 1000, seed=0)
    assert 900 < len(rows) < 1100
    assert labels[rows].sum() == 12
