"""Holding examples out, so that every class is shared fairly and copies stay together."""

import numpy as np

N_FOLDS = 5

Folds = list[tuple[np.ndarray, np.ndarray]]


def deal(labels: np.ndarray, groups: np.ndarray | None, seed: int) -> np.ndarray:
    """Deal each class's examples in turn to the folds, a group of copies counting as one.

    A class with a single group gets fold -1, never held out, since no model could learn it.
    """
    if groups is not None:
        _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
        fold = deal(labels[first_rows], None, seed)[group_of_row]
        # Copies under two labels can still gather a whole class in one fold.
        classes = np.unique(labels.astype(np.int64) * (N_FOLDS + 1) + fold + 1) // (N_FOLDS + 1)
        is_alone = np.bincount(classes)[labels] == 1
        return np.where(np.isin(group_of_row, group_of_row[is_alone]), -1, fold)
    rng = np.random.default_rng(seed)
    turns = np.tile(np.arange(N_FOLDS, dtype=np.int8), len(labels) // N_FOLDS + 1)[: len(labels)]
    for of_one_class in np.split(turns, np.cumsum(np.bincount(labels))[:-1]):
        rng.shuffle(of_one_class)
        if len(of_one_class) == 1:
            of_one_class[0] = -1
    fold = np.empty_like(turns)
    fold[np.argsort(labels, kind="stable")] = turns
    return fold


def join_groups(firsts: np.ndarray, other_firsts: np.ndarray) -> np.ndarray | None:
    """Groups that part no group of either kind. Each kind names a row's group by its first row.

    None if they chain into one that would unbalance the folds, as stock phrases chain customers.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows = np.arange(len(firsts))
    ends = np.tile(rows, 2), np.concatenate([firsts, other_firsts])
    links = coo_array((np.ones(2 * len(rows)), ends), (len(rows), len(rows)))
    joined = connected_components(links, directed=False)[1]
    largest, *before = (int(np.bincount(each).max()) for each in (joined, firsts, other_firsts))
    return joined if largest <= max(len(rows) / 20, *before) else None


def make_folds(labels: np.ndarray, groups: np.ndarray | None, seed: int) -> Folds:
    """The training rows and the held-out rows of each fold that has any."""
    fold = deal(labels, groups, seed)
    return [
        (np.flatnonzero(fold != number), np.flatnonzero(fold == number))
        for number in np.unique(fold[fold >= 0])
    ]


def sample_rows(labels: np.ndarray, size: int, seed: int) -> np.ndarray:
    """About `size` random rows, in order, among them some of every class."""
    if len(labels) <= size:
        return np.arange(len(labels))
    fewest = 10 * N_FOLDS
    chance = np.maximum(size / len(labels), fewest / np.maximum(np.bincount(labels), 1))
    draws = np.random.default_rng(seed).random(len(labels), dtype=np.float32)
    return np.flatnonzero(draws < chance.astype(np.float32)[labels])
