"""`ogive train` on CSV files larger than its memory, and how its time grows with the rows."""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Result

MEMORY_CAP = 600e6
BLOCK_ROWS = 50_000
# The command streams only larger files by itself, and both sizes must take the same path.
_STREAM_AND_REPORT = """
import atexit, pathlib
from ogive import cli
from ogive.workflow import tables

tables.LARGE_BYTES = 0
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
cli.main()
"""


def write_csv(path: Path, n_blocks: int) -> None:
    """Rows of 28 numbers with all their digits, a category and a label: about 560 bytes each."""
    rng = np.random.default_rng(0)
    weights = rng.normal(size=28) / 3
    with path.open("wb") as file:
        for number in range(n_blocks):
            X, region = rng.normal(size=(BLOCK_ROWS, 28)), rng.integers(6, size=BLOCK_ROWS)
            is_positive = rng.logistic(size=BLOCK_ROWS) < X @ weights + region / 3 - 1
            block = pl.DataFrame(X).with_columns(
                region=pl.Series([*"ABCDEF"])[region], y=is_positive
            )
            block.write_csv(file, include_header=number == 0)


def train(path: Path) -> tuple[float, float]:
    """The seconds and the peak resident bytes of the whole process, on its defaults."""
    command = [sys.executable, "-c", _STREAM_AND_REPORT, "train", path, "--target", "y"]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, int(re.findall(r"VmHWM:\s*(\d+)", done.stdout)[0]) * 1024


def streaming() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        write_csv(path, 9)
        tenth_seconds, _ = train(path)
        write_csv(path, 90)
        seconds, peak = train(path)
        size = path.stat().st_size
    note = (
        f"{size / 1e6:,.0f} MB of CSV in {peak / 1e6:.0f} MB of memory, "
        f"{'under' if peak < MEMORY_CAP else 'OVER'} the cap of {MEMORY_CAP / 1e6:.0f} MB"
    )
    peer = "ten times a tenth of the rows"
    yield Result("streaming, 4,500,000 rows", seconds, peer, 10 * tenth_seconds, 1, note)


BENCHMARKS = {"streaming": streaming}
