"""Telling copied rows, which would give held-out answers away, from rows equal by chance.

Copies come of oversampling, or of joining files that overlap. Rows that are equal by chance will
come again in new data, so they are held out like any other.
"""

import numpy as np
import polars as pl

# With a smaller share of every class repeated, no figure moves by much.
_FEWEST_REPEATS = 0.01
# Where the usual row recurs more often than this, rows are kinds of example, not examples.
_MOST_COPIES = 5
_CHANCE_OF_A_TWIN = 0.05


def first_equal_rows(
    fingerprints: np.ndarray, labels: np.ndarray, share: float = 1.0
) -> np.ndarray | None:
    """For each row, the first with its fingerprint. None unless enough of them look like copies.

    The rows may be a random `share` of all, in which a copy's original is that much less likely.
    """
    if pl.Series(fingerprints).n_unique() == len(labels):
        return None
    _, firsts, group, sizes = np.unique_all(fingerprints)
    rows, counts = np.arange(len(labels)), np.bincount(labels)
    # A very common row, such as an empty one, would unbalance whichever side it stayed on.
    first = np.where(sizes[group] > max(len(labels) / 20, 10), rows, firsts[group])
    repeats = np.flatnonzero(first != rows)
    n_repeats = np.bincount(labels[repeats], minlength=len(counts))
    if (n_repeats <= _FEWEST_REPEATS * share * counts).all():
        return None
    # Copies share their label far more often than strangers do.
    n_differing, by_chance = count_disagreements(first, labels)
    return first if n_differing <= by_chance / 4 and np.median(sizes) <= _MOST_COPIES else None


def count_disagreements(first: np.ndarray, labels: np.ndarray) -> tuple[int, float]:
    """How many rows differ in class from the first of their group, and how many would by chance."""
    own = labels[first != np.arange(len(labels))]
    shares = np.bincount(labels) / len(labels)
    return int((labels != labels[first]).sum()), float((1 - shares[own]).sum())


def copied_table_rows(
    inputs: pl.DataFrame, labels: np.ndarray, share: float = 1.0
) -> np.ndarray | None:
    """`first_equal_rows` in a table that is too varied for rows to meet by chance."""
    if not inputs.width:
        return None
    first = first_equal_rows(inputs.hash_rows().to_numpy(), labels, share)
    if first is None or pl.String in inputs.dtypes:
        return first
    distinct = inputs[np.unique(first)]
    twins = len(distinct) / share * np.prod([_chance_of_a_match(column) for column in distinct])
    return first if twins < _CHANCE_OF_A_TWIN else None


def describe_copies(first: np.ndarray) -> str:
    count = len(first) - len(np.unique(first))
    return f"Copies of earlier rows: {count:,}. They were kept, and held out together."


def _chance_of_a_match(column: pl.Series) -> float:
    shares = column.unique_counts().to_numpy() / len(column)
    return float(shares @ shares)
