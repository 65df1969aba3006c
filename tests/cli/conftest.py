import json

import numpy as np
import polars as pl
import pytest
from PIL import Image
from typer.testing import CliRunner

from ogive.cli.application import app
from tests.cases import normal_columns


class Command:
    """Runs `ogive` in this process."""

    def __call__(self, *arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def table(self, *arguments):
        return pl.read_csv(self(*arguments).stdout.encode())

    def error(self, *arguments):
        result = self(*arguments, status=1)
        assert result.stdout == ""
        assert result.stderr.count("Error:") == 1
        return result.stderr


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command()


@pytest.fixture
def colours(tmp_path):
    """Three class folders of 12 small pictures each."""
    rng = np.random.default_rng(0)
    for channel, name in enumerate(["red", "green", "blue"]):
        (tmp_path / "colours" / name).mkdir(parents=True)
        for number in range(12):
            pixels = rng.integers(100, size=(10, 14, 3), dtype=np.uint8)
            pixels[..., channel] += 120
            Image.fromarray(pixels).save(tmp_path / "colours" / name / f"{number}.png")
    return tmp_path / "colours"


@pytest.fixture
def customers(tmp_path):
    X, y = normal_columns()
    frame = pl.DataFrame(X, schema=["x1", "x2", "x3", "x4"]).with_columns(
        id=pl.format("C{}", pl.int_range(pl.len())),
        plan=pl.Series(["basic", "plus", "pro"] * 200),
        churn=pl.Series(np.where(y, "yes", "no")),
    )
    frame.write_csv(tmp_path / "customers.csv")
    return tmp_path / "customers.csv"
