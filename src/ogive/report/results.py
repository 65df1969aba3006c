"""The results of a run, as plain data: what `--json` prints, and the terminal and the page show."""

from typing import NotRequired, TypedDict


class ClassFigures(TypedDict):
    name: str
    n: int
    precision: float | None
    recall: float | None


class Metrics(TypedDict):
    """How well a model did on some examples. A figure that they cannot give is None."""

    n: int
    accuracy: float
    accuracy_interval: list[float]  # Wilson, 95%
    baseline: float  # the accuracy of always guessing the commonest class
    log_loss: float
    auc: float | None
    per_class: list[ClassFigures]
    confusion: list[list[int]]  # a row per true class, a column per predicted class
    threshold: NotRequired[float]  # two classes only
    rare_class: NotRequired[str]  # of two classes, one so rare that accuracy says little
    lift: NotRequired[float]  # its rate in the top tenth, over its rate overall


class ColumnReading(TypedDict):
    name: str
    read_as: str
    note: str


class Effect(TypedDict):
    """How one column moves the log-odds of one class, at some of its values."""

    column: str
    of_class: str
    spread: float  # the standard deviation of its contribution to the log-odds
    values: list[float] | list[str]  # numbers make a curve, names make bars
    log_odds: list[float]
    observed_rates: list[float]
    counts: list[int]
    opposite: bool  # the adjusted effect and the observed rates point opposite ways
    opposite_between: NotRequired[list[int]]  # two positions in "values", if only between those


class DominantColumn(TypedDict):
    column: str
    metric: str
    score_with: float
    score_without: float
    others: NotRequired[list[str]]  # that give the answer away as well, and were left out with it


class TableFindings(TypedDict, total=False):
    columns: list[ColumnReading]
    effects: list[Effect]
    dominant: DominantColumn


class PenaltyCurve(TypedDict):
    Cs: list[float]
    log_losses: list[float]


class Results(TableFindings):
    """`evaluate` gives the required entries, and `train` adds the rest."""

    data: str
    command: str  # repeats the run
    kind: str  # "pictures", "tables" or "libsvm"
    features: str
    model: str  # in words
    classes: list[str]
    test: Metrics | None  # None when there were too few examples to hold any out
    skipped: list[dict[str, str]]  # each with a "source" and a "reason"
    notices: list[str]

    train: NotRequired[Metrics]
    held_out: NotRequired[bool]  # "test" is a fifth of the data, not a separate set
    C: NotRequired[float | None]  # None for no penalty, since JSON has no infinity
    cross_validation: NotRequired[PenaltyCurve]
    loss_curve: NotRequired[list[float]]
    copies: NotRequired[dict[str, list[list[str]]]]  # "under_two_labels" and "in_test": sources
