"""Matching labels to classes by name, however they were typed."""

import re
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from ogive.errors import InputError
from ogive.readers.examples import Labels, join_labels
from ogive.spelling import TRUTH, are_yes_and_no
from ogive.text import listed

CLASS_LIMIT = 5000


def check_count(n_classes: int) -> None:
    if n_classes > CLASS_LIMIT:
        raise InputError(f"The data has over {CLASS_LIMIT:,} classes, which is the limit.")


def _folded(name: str) -> str:
    return name.strip().casefold()


def _loosened(name: str) -> str:
    """What is left of a label without closing punctuation, quotes or a number's spelling."""
    bare = _folded(name).strip("\"'").rstrip(".,;:!")
    try:
        return repr(float(bare.replace(",", ".")))
    except ValueError:
        return re.sub(r"[\s_]+|(?<=\w)-(?=\w)", " ", bare)


def _simplest(names: list[str]) -> Callable[[str], object]:
    """What makes two labels the same among these: Yes, Y and 1 are, if all say yes or no."""
    if are_yes_and_no({_folded(name) for name in names}):
        return lambda name: TRUTH.get(_folded(name))
    return _folded


def merge_spellings(labels: Labels) -> Labels:
    """Make one class, under its commonest spelling, of names that mean the same."""
    simplify = _simplest(labels.names)
    counts = np.bincount(labels.codes, minlength=len(labels.names))
    spellings = defaultdict(list)
    for code in np.flatnonzero(counts):
        spellings[simplify(labels.names[code])].append(code)
    names, recode = [], np.zeros(len(labels.names), np.int32)
    for new_code, codes in enumerate(spellings.values()):
        names.append(labels.names[max(codes, key=counts.__getitem__)].strip())
        recode[codes] = new_code
    return Labels(names, recode[labels.codes])


def position_of(name: str, classes: list[str], option: str) -> int:
    position = _find(name, classes)
    if position is None:
        raise InputError(f"{option} {name!r} is none of the classes: {listed(classes)}.")
    return position


def put_last(labels: Labels, name: str) -> Labels:
    """Make the class `name` the last, which of two is the positive one."""
    chosen = position_of(name, labels.names, "--positive")
    order = [code for code in range(len(labels.names)) if code != chosen] + [chosen]
    recode = np.argsort(order).astype(np.int32)
    return Labels([labels.names[code] for code in order], recode[labels.codes])


def match(blocks: list[Labels], classes: list[str], source: str) -> tuple[np.ndarray, list[str]]:
    """Each label's position in `classes`, with a notice for each name that was not exact."""
    if not any(len(block.codes) for block in blocks):
        raise InputError(f"There are no labelled examples in {source}.")
    labels = join_labels(blocks)
    code_of = {_folded(name): code for code, name in enumerate(classes)}
    recode, notices, unknown = np.zeros(len(labels.names), np.int32), [], []
    for old_code in np.flatnonzero(np.bincount(labels.codes)):
        name = labels.names[old_code]
        code = code_of.get(_folded(name))
        if code is None and (code := _find(name, classes)) is not None:
            notices.append(f"Took the label {name!r} in {source} for the class {classes[code]!r}.")
        if code is None:
            unknown.append(name)
        else:
            recode[old_code] = code
    if unknown:
        raise InputError(
            f"{source} has labels that the model never saw: {listed(unknown)}. "
            f"Its classes are {listed(classes)}."
        )
    return recode[labels.codes], notices


def _find(name: str, classes: list[str]) -> int | None:
    """The one class that `name` can mean."""
    simplifications: list[Callable[[str], object]] = [_folded, _loosened, _simplest(classes)]
    for simplify in simplifications:
        found = [code for code, other in enumerate(classes) if simplify(other) == simplify(name)]
        if len(found) == 1:
            return found[0]
    return None
