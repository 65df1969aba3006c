"""What every benchmark shares: timing, peak memory, and a row of results."""

import gzip
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

REFERENCE_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


@dataclass(frozen=True)
class Result:
    problem: str
    seconds: float
    peer: str
    peer_seconds: float
    target: float | None = None
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


def best_time(work: Callable[[], object], budget: float = 1.0, most: int = 200) -> float:
    """The fastest of as many runs as fit in `budget` seconds: at least one, at most `most`."""
    times: list[float] = []
    while sum(times) < budget and len(times) < most:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(work: Callable[[], object]) -> float:
    """The most that Python and NumPy hold during `work`, beyond what they held before."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def fashion_mnist(part: str = "train") -> tuple[np.ndarray, np.ndarray]:
    """The uint8 pixels and the labels of "train" or "t10k", from Debian's dataset-fashion-mnist."""
    pixels = gzip.decompress((FASHION_MNIST / f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((FASHION_MNIST / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    return (
        np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 784),
        np.frombuffer(labels, np.uint8, offset=8).astype(np.int64),
    )
