"""How long work tells its caller how far it has come."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with a stage's name, the steps done and the steps in all (None when unknown)."""


def silent(stage: str, done: int, total: int | None) -> None:
    """The progress callback that shows nothing."""
