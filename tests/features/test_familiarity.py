import numpy as np

from ogive.features.familiarity import Familiarity

CENTRES = np.eye(64)[:4] * 12
BLANKS = CENTRES[3:]


def around(centres, n, seed):
    rng = np.random.default_rng(seed)
    return rng.choice(CENTRES[centres], n) + rng.standard_normal((n, 64))


def test_strangers_are_flagged_and_few_others():
    familiarity = Familiarity.fit(around([0, 1], 500, 0), BLANKS)
    assert familiarity.is_unfamiliar(around([0, 1], 2000, 1)).mean() < 0.02
    assert familiarity.is_unfamiliar(around([2], 100, 2)).all()


def test_twenty_training_pictures_flag_far_fewer_than_one_in_twenty():
    fits = [Familiarity.fit(around([0, 1], 20, seed), BLANKS) for seed in range(30)]
    assert np.mean([fit.is_unfamiliar(around([0, 1], 200, 99)) for fit in fits]) < 0.035


def test_copies_in_training_change_nothing():
    training = around([0, 1], 300, 0)
    assert (
        Familiarity.fit(training.repeat(6, 0), BLANKS).limit
        == Familiarity.fit(training, BLANKS).limit
    )


def test_a_blank_is_flagged_even_when_training_holds_all_sorts():
    all_sorts = np.random.default_rng(0).standard_normal((300, 64))
    assert Familiarity.fit(all_sorts, BLANKS).is_unfamiliar(BLANKS).all()


def test_a_class_of_blanks_is_familiar():
    assert not Familiarity.fit(around([0, 3], 200, 0), BLANKS).is_unfamiliar(BLANKS).any()


def test_a_handful_of_pictures_flags_nothing():
    assert not Familiarity.fit(around([0], 4, 0), BLANKS).is_unfamiliar(-CENTRES).any()
