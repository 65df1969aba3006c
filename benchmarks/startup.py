"""How long the quick commands take, as whole processes, beside importing scikit-learn."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import ogive
from benchmarks.harness import REFERENCE_DATA, Result, best_time


def _process_time(*arguments: object) -> float:
    command = [sys.executable, *map(str, arguments)]
    return best_time(lambda: subprocess.run(command, check=True, capture_output=True), budget=3)


def startup() -> Iterator[Result]:
    peer = "import sklearn.linear_model"
    peer_seconds = _process_time("-c", peer)
    yield Result("ogive --help", _process_time("-m", "ogive", "--help"), peer, peer_seconds, 4)
    with tempfile.TemporaryDirectory() as folder:
        table, model = REFERENCE_DATA / "tables/titanic.csv", Path(folder, "titanic.ogive")
        ogive.train(table, target="Survived").save(model)
        seconds = _process_time("-m", "ogive", "predict", model, table)
    yield Result("ogive predict, 891 rows", seconds, peer, peer_seconds, 1 / 0.7)


BENCHMARKS = {"startup": startup}
