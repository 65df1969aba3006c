"""The choices that a user can make about reading and training."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Options:
    """One field for each option of `ogive train`. None leaves the choice to Ogive."""

    target: str | int | None = None
    positive: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()

    features: str = "auto"
    size: int | None = None
    backbone: str | None = None
    degree: int | None = None

    C: float | None = None
    l1_ratio: float = 0.0
    hidden: Sequence[int] = ()
    activation: str | None = None
    solver: str = "auto"
    learning_rate: float | None = None
    epochs: int | None = None
    batch_size: int | None = None

    seed: int = 0
    scheduler: str | None = None

    @property
    def is_convex(self) -> bool:
        """Whether the model is logistic regression, fitted to its optimum."""
        return not self.hidden and self.solver == "auto"
