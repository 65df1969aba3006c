import logging

import numpy as np
import pytest

from ogive.features.embedding_cache import EmbeddingCache

PIXELS = np.arange(5, dtype=np.uint8).repeat(12).reshape(5, 2, 2, 3)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("OGIVE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def computed(backbone, rows):
    """Which pictures had to be computed."""
    seen = []

    def compute(pixels):
        seen.extend(pixels[:, 0, 0, 0].tolist())
        return pixels[:, 0, 0] / 4

    assert np.array_equal(EmbeddingCache(backbone).embed(PIXELS[rows], compute)[:, 0] * 4, rows)
    return seen


def test_only_pictures_new_to_a_backbone_are_computed():
    assert computed("a", [0, 1, 0]) == [0, 1]
    assert computed("a", [3, 1, 2, 0]) == [3, 2]
    assert computed("b", [0]) == [0]


def test_a_damaged_cache_costs_only_time(folder, caplog):
    computed("a", [0])
    next(folder.iterdir()).write_text("damaged" * 100)
    with caplog.at_level(logging.INFO, "ogive"):
        assert computed("a", [0, 1]) == [0, 1]
    assert caplog.text.count("without the cache") == 1


def test_a_cache_that_cannot_be_made_costs_only_time(folder):
    folder.touch()
    assert computed("a", [0]) == computed("a", [0]) == [0]
