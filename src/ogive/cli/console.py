"""The terminal: results on standard output, notices and progress on standard error."""

import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from ogive.progress import Progress, silent
from ogive.text import aligned, printable

_PATIENCE_SECONDS = 0.5


def say(text: str = "") -> None:
    print(printable(text))


def notify(text: str) -> None:
    with suppress(OSError):  # A notice that cannot be shown is no reason to lose the run.
        print(printable(text), file=sys.stderr)


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> None:
    """Print aligned columns: the first `left` as text, and the rest as numbers."""
    for line in filter(None, aligned([header, *rows], left)):
        print(f"  {line}")


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A bar for the current stage. It appears only in a terminal, and only on long work."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[count]}"),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    patience = threading.Timer(_PATIENCE_SECONDS, bar.start)

    def report(stage: str, done: int, total: int | None) -> None:
        if not bar.tasks or bar.tasks[0].description != stage:
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task(stage, total=total, count="")
        count = f"{done:,} of {total:,}" if total else f"{done:,}" if done else ""
        bar.update(bar.task_ids[0], completed=done, total=total, count=count)

    patience.start()
    try:
        yield report
    finally:
        patience.cancel()
        patience.join()
        bar.stop()
