"""The report of a real run."""

import html

import numpy as np
from PIL import Image
from typer.testing import CliRunner

import ogive
from ogive.cli.application import app


def report_of(folder, *arguments):
    page = folder / "page.html"
    result = CliRunner().invoke(app, list(map(str, [*arguments, "--report", page])))
    assert result.exit_code == 0, result.output
    return page.read_text(encoding="utf-8")


def test_a_mislabelled_picture_is_shown_with_the_weights(tmp_path):
    rng = np.random.default_rng(0)
    for part in ("train", "test"):
        for name, shade in (("dark", 0), ("light", 150)):
            (tmp_path / part / name).mkdir(parents=True)
            for number in range(10):
                pixels = rng.integers(shade, shade + 100, (8, 8, 3), dtype=np.uint8)
                Image.fromarray(pixels).save(tmp_path / part / name / f"{number}.png")
    (tmp_path / "test/dark/3.png").rename(tmp_path / "test/light/stray.png")
    model = tmp_path / "m.ogive"
    ogive.train(tmp_path / "train", size=8).save(model)
    page = report_of(tmp_path, "evaluate", model, tmp_path / "test")
    assert "Right on 95.0% of 20 pictures" in page
    assert "stray.png" in page
    assert page.count("<img") == 2


def test_a_table_shows_its_effects_and_the_column_that_dominates(data, tmp_path):
    table = data / "tables/bank-additional.csv"
    page = report_of(tmp_path, "train", table, "--target", "y", "-o", tmp_path / "m.ogive")
    assert "ranks highest holds <q>yes</q>" in page
    assert "Is <q>duration</q> known beforehand?" in page
    assert "<h3>duration</h3>" in page


def test_a_loaded_model_keeps_its_notebook_view_but_for_the_examples(data, tmp_path):
    model = ogive.train(data / "tables/binary.csv", target="admit")
    model.save(tmp_path / "m.ogive")
    fresh = html.unescape(model._repr_html_())
    loaded = html.unescape(ogive.load(tmp_path / "m.ogive")._repr_html_())
    assert 'id="roc"' in fresh
    assert 'id="roc"' not in loaded
    assert 'id="confusion"' in loaded
    assert 'id="effects"' in loaded
