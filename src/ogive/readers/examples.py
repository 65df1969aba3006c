"""What every reader returns, whatever the files held."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np


class Skipped(NamedTuple):
    source: str
    reason: str


@dataclass(frozen=True)
class Labels:
    """Each example's class, as its position in `names`. Of two classes, the second is positive."""

    names: list[str]
    codes: np.ndarray

    @classmethod
    def from_text(cls, labels: Iterable[str]) -> Labels:
        texts = list(labels)
        names = sort_classes(set(texts))
        code_of = {name: code for code, name in enumerate(names)}
        return cls(names, np.array([code_of[text] for text in texts], dtype=np.int32))


def join_labels(parts: list[Labels]) -> Labels:
    """The labels of consecutive blocks, each of which numbered its classes by itself."""
    names = sort_classes({name for part in parts for name in part.names})
    code_of = {name: code for code, name in enumerate(names)}
    recoded = [np.array([code_of[name] for name in p.names], np.int32)[p.codes] for p in parts]
    return Labels(names, np.concatenate(recoded))


def sort_classes(names: Iterable[str]) -> list[str]:
    """Numbers in order of size, so that 2 comes before 10; other names alphabetically."""
    alphabetical = sorted(names, key=lambda name: (name.casefold(), name))
    try:
        return sorted(alphabetical, key=float)
    except ValueError:
        return alphabetical


@dataclass(frozen=True)
class Examples:
    """Examples as they were read, before they become features.

    Attributes:
        values: A data frame, or an array or sparse array with an example per row.
        labels: None when the examples were read only to be predicted.
        sources: Where each example came from. None stands for row numbers.
        fingerprints: Equal for copies of one example. None where copies are not looked for.
        skipped: Labelled examples that were left out.
        unreadable: The reason for each row that only holds the place of an unreadable input.
        notices: Sentences on how the input was read.
    """

    values: Any
    labels: Labels | None = None
    sources: list[str] | None = None
    fingerprints: np.ndarray | None = None
    skipped: list[Skipped] = field(default_factory=list)
    unreadable: dict[int, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return self.values.shape[0]
