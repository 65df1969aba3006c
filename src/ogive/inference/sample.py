"""The rows that a summary uses, and an account of those that it leaves out."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from ogive.arrays import Array
from ogive.errors import InputError
from ogive.inference.inputs import Column, as_float_matrix
from ogive.matrix.products import as_dense
from ogive.readers.examples import Labels
from ogive.text import listed

MOST_PARAMETERS = 5000
# Beyond this, the squares that standard errors are made of overflow.
_LARGEST_VALUE = 1e140


@dataclass(frozen=True)
class Sample:
    """Complete rows with positive weights. Class 0 is the reference, and X has no intercept."""

    X: Array
    terms: list[str]
    target: str
    classes: list[str]
    labels: np.ndarray
    weights: np.ndarray
    offset: np.ndarray | None
    clusters: np.ndarray | None
    roles: dict[str, str]
    """The column that gave the "weights", the "offset" and the "cluster"."""
    rows_left_out: int
    missing: dict[str, int]
    notices: list[str]
    references: dict[str, str] = field(default_factory=dict)

    def against(self, reference: int) -> Sample:
        order = [reference, *(k for k in range(len(self.classes)) if k != reference)]
        classes = [self.classes[k] for k in order]
        return replace(self, classes=classes, labels=np.argsort(order)[self.labels])


class Rows:
    """Which rows can be used. That is settled first, since it decides a category's levels.

    Args:
        n_rows: Before any is left out.
        gaps: For each of X's columns that has any, where its values are missing.
        roles: The "target", and any of "weights", "offset" and "cluster".
    """

    def __init__(self, n_rows: int, gaps: dict[str, np.ndarray], roles: dict[str, Column]) -> None:
        self._names = {role: column.name for role, column in roles.items()}
        self._labels: dict[str, Labels] = {}
        self._numbers: dict[str, np.ndarray] = {}
        gaps = dict(gaps)
        for role, column in roles.items():
            if role in ("target", "cluster"):
                self._labels[role] = column.labels(n_rows)
                gap = self._labels[role].codes < 0
            else:
                self._numbers[role] = column.numbers(n_rows, role)
                gap = np.isnan(self._numbers[role])
            gaps[column.name] = gap | gaps.get(column.name, False)

        counts = {name: int(np.count_nonzero(gap)) for name, gap in gaps.items()}
        self._missing = {name: count for name, count in counts.items() if count}
        self.kept = np.ones(n_rows, bool)
        for name in self._missing:
            self.kept &= ~gaps[name]
        self._left_out = n_rows - int(self.kept.sum())
        self.notices = [_blame(gaps, self._missing)] if 2 * self._left_out > n_rows else []
        if "weights" in self._numbers:
            self.kept &= self._numbers["weights"] > 0
        if not self.kept.any():
            reason = "Every weight is zero." if n_rows else "The data are empty."
            raise InputError(f"No rows are left. {self.notices[0] if self.notices else reason}")

    def check_size(self, n_terms: int, advice: str = "") -> None:
        codes = self._labels["target"].codes[self.kept]
        n_classes = np.count_nonzero(np.bincount(codes))
        if n_classes > max(10, len(codes) / 2):
            raise InputError(
                f"{self._names['target']!r} has {n_classes:,} different values in {len(codes):,} "
                "rows. It looks like a measurement or an id, not like classes."
            )
        if (count := (n_terms + 1) * (n_classes - 1)) > MOST_PARAMETERS:
            raise InputError(
                f"A summary holds at most {MOST_PARAMETERS:,} estimates, and this needs {count:,} "
                f"({n_terms + 1:,} terms, {n_classes:,} classes). {advice}".strip()
            )

    def sample(self, X: Array, terms: list[str]) -> Sample:
        """X holds the kept rows only."""
        _check_range(X, terms, self.kept)
        target, all_classes = self._names["target"], self._labels["target"].names
        labels = _among(self._labels["target"], self.kept)
        if len(labels.names) < 2:
            raise InputError(
                f"A model needs two classes, and in the {len(labels.codes):,} rows that can be "
                f"used {target!r} is always {labels.names[0]!r}. {' '.join(self.notices)}".strip()
            )
        notices = list(self.notices)
        if lost := [name for name in all_classes if name not in labels.names]:
            notices.append(f"No row that can be used has {target!r} equal to {listed(lost)}.")
        clusters = None
        if "cluster" in self._labels:
            clusters = _among(self._labels["cluster"], self.kept).codes
            if not clusters.any():
                raise InputError(f"{self._names['cluster']!r} has only one cluster.")
        numbers = {role: values[self.kept] for role, values in self._numbers.items()}
        return Sample(
            X,
            terms,
            target,
            labels.names,
            labels.codes,
            numbers.get("weights", np.ones(X.shape[0])),
            numbers.get("offset"),
            clusters,
            roles={role: name for role, name in self._names.items() if role != "target"},
            rows_left_out=self._left_out,
            missing=self._missing,
            notices=notices,
        )


def array_sample(X: Any, roles: dict[str, Column], terms: list[str] | None = None) -> Sample:
    """The terms are x0, x1, ... unless named, and NaN is a missing value."""
    X = as_float_matrix(X)
    if X.shape[0] != (n_labels := roles["target"].size) == X.shape[1]:
        raise InputError(f"X has {X.shape[0]} rows for {n_labels} labels. Pass X.T instead.")
    terms = terms or [f"x{column}" for column in range(X.shape[1])]
    gaps = {}
    with np.errstate(all="ignore"):
        for column in np.flatnonzero(np.isnan(np.ones(X.shape[0], X.dtype) @ X)):
            values = X[:, [column]]
            gaps[terms[column]] = np.isnan(as_dense(values))[:, 0]
    rows = Rows(X.shape[0], gaps, roles)
    rows.check_size(len(terms))
    return rows.sample(X if rows.kept.all() else X[rows.kept], terms)


def _among(labels: Labels, kept: np.ndarray) -> Labels:
    codes = labels.codes[kept]
    occurs = np.bincount(codes) > 0
    return Labels([labels.names[k] for k in np.flatnonzero(occurs)], (occurs.cumsum() - 1)[codes])


def _blame(gaps: dict[str, np.ndarray], counts: dict[str, int]) -> str:
    """Name the emptiest columns, until most rows would be complete without them."""
    n_gaps = np.sum([gaps[name] for name in counts], axis=0)
    lost, culprits = np.count_nonzero(n_gaps), []
    for name in sorted(counts, key=lambda name: -counts[name]):
        if 2 * np.count_nonzero(n_gaps) > len(n_gaps):
            culprits.append(f"{name!r} ({counts[name]:,} missing)")
            n_gaps -= gaps[name]
    return (
        f"Missing values take {lost:,} of the {len(n_gaps):,} rows, mostly through "
        f"{', '.join(culprits)}. Leaving that out would keep {np.sum(n_gaps == 0):,} rows."
    )


def _check_range(X: Array, terms: list[str], kept: np.ndarray) -> None:
    values = (X.data if sparse.issparse(X) else X).ravel(order="K")
    with np.errstate(over="ignore"):
        if float(values @ values) < _LARGEST_VALUE**2:
            return
    for row, column in zip(*(abs(X.astype(np.float64)) > _LARGEST_VALUE).nonzero(), strict=True):
        raise InputError(
            f"{terms[column]!r} is {X[row, column]:g} in row {np.flatnonzero(kept)[row] + 1}, "
            "which is too large to compute with."
        )
