import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import ogive

# Written once by the first release. Never write them again: users' files are like them.
FORMAT_1 = Path(__file__).with_name("format_1")


@pytest.fixture
def saved(tmp_path):
    (tmp_path / "rows").write_text("a 1:1\nb 2:1\nc 3:1\n" * 6)
    model = ogive.train(tmp_path / "rows", C=1)
    model.save(tmp_path / "m.ogive")
    return model, tmp_path / "m.ogive"


@pytest.mark.parametrize("name", ["pixels", "curved", "polynomial", "libsvm"])
def test_format_1_still_opens_and_predicts_the_same(name):
    expected = json.loads((FORMAT_1 / "expected.json").read_text())[name]
    model = ogive.load(FORMAT_1 / f"{name}.ogive")
    assert model.classes == expected["classes"]
    found = model.predict_proba(FORMAT_1 / expected["input"])
    assert found == pytest.approx(np.array(expected["probabilities"]), abs=1e-6)


def test_a_loaded_model_equals_the_saved_one(saved):
    model, path = saved
    loaded, rows = ogive.load(path), path.with_name("rows")
    assert (loaded.classes, loaded.results) == (model.classes, model.results)
    assert loaded.predict_proba(rows) == pytest.approx(model.predict_proba(rows), abs=1e-15)


def test_a_newer_format_asks_for_a_newer_ogive(tmp_path):
    metadata = {"ogive": json.dumps({"format_version": 4})}
    safetensors.numpy.save_file({"x": np.zeros(1)}, tmp_path / "m.ogive", metadata)
    with pytest.raises(ogive.InputError, match=r"version 4.*newer Ogive"):
        ogive.load(tmp_path / "m.ogive")


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole[:-1],
        lambda whole: whole[:-3] + bytes([whole[-3] ^ 1]) + whole[-2:],
        lambda whole: whole.replace(rb"\"a\", \"b\"", rb"\"b\", \"a\""),
        lambda whole: safetensors.numpy.save({"someone else's": np.zeros(1)}),
    ],
)
def test_damage_is_noticed(saved, damage):
    _, path = saved
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ogive.InputError, match=r"m\.ogive.*damaged"):
        ogive.load(path)


def test_format_1_with_a_backbone_still_opens_whole():
    model = ogive.load(FORMAT_1 / "pretrained.ogive")
    backbone, familiarity = model.features.backbone, model.features.familiarity
    assert (backbone.name, backbone.revision[:7], backbone.size) == (
        "facebook/dinov2-small",
        "ed25f3a",
        224,
    )
    embeddings = np.vstack([familiarity.references[0], np.sin(np.arange(384))])
    assert model.scores(embeddings)[:, 0] == pytest.approx([0.20044899, 0.09236744], abs=1e-6)
    assert familiarity.is_unfamiliar(embeddings).tolist() == [False, True]
