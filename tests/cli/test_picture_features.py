import shutil
from pathlib import Path

import h5py
import numpy as np
import onnxruntime
import pytest
from PIL import Image

import ogive
from ogive.features import pretrained
from ogive.workflow import pictures
from tests.pictures import photo, tiny_backbone


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("OGIVE_CACHE", str(tmp_path / "cache"))


def test_odd_files_load_and_damaged_ones_are_listed_by_path(run, colours, data):
    photo(0).save(colours / "red/really-png.JPG", "PNG")
    shutil.copy(data / "picture-formats/other/example.heic", colours / "blue")
    whole = (data / "picture-formats/other/progressive.jpg").read_bytes()
    damaged = {"cut.jpg": whole[: len(whole) // 2], "empty.jpg": b"", "text.png": b"Not found"}
    for name, content in damaged.items():
        (colours / "green" / name).write_bytes(content)

    results = run.json("train", colours, "--size", 4)

    assert results["train"]["n"] + results["test"]["n"] == 38
    skipped = [entry["source"] for entry in results["skipped"]]
    assert skipped == [str(colours / "green" / name) for name in damaged]


def test_a_jpeg_and_its_png_are_known_for_copies_across_sets(run, colours):
    photo(0, (400, 300)).save(colours / "red/large.jpg")
    Path("test/red").mkdir(parents=True)
    Image.open(colours / "red/large.jpg").save("test/red/large.png")
    results = run.json("train", colours, "--size", 4, "--test", "test")
    assert results["copies"]["in_test"] == [[f"{colours}/red/large.jpg", "test/red/large.png"]]


def test_without_the_extra_pixels_are_used_and_one_line_says_so(run, colours, monkeypatch):
    monkeypatch.setattr(pictures, "find_spec", lambda name: None)
    result = run("train", colours, "--C", 1)
    assert "64 x 64 pixels" in result.stdout
    assert result.stderr.count("[pretrained]") == 1


def test_the_exported_cat_model_agrees_with_predict(run, data):
    cats = data / "course/test_catvnoncat.h5"
    run("train", data / "course/train_catvnoncat.h5", "--features", "pixels", "--C", 100)
    run("export", "model.ogive", "-o", "model.onnx")
    with h5py.File(cats) as file:
        inputs = {"pictures": file["test_set_x"][:]}
    (exported,) = onnxruntime.InferenceSession("model.onnx").run(["probabilities"], inputs)
    predicted = run.table("predict", "model.ogive", cats)["p_non-cat", "p_cat"].to_numpy()
    assert exported == pytest.approx(predicted, abs=1e-5)


def test_training_again_embeds_only_what_is_new(run, colours, tmp_path, monkeypatch):
    backbone = tiny_backbone(tmp_path / "backbone")
    first = run.json("train", colours, "--backbone", backbone)
    assert (first["features"], first["train"]["accuracy"]) == ("pretrained", 1)
    assert first["test"]["accuracy"] > 0.8  # The backbone is untrained.
    assert "backbone" in run.error("export", "model.ogive", "-o", "model.onnx")

    counts, embed = [], pretrained.embed
    monkeypatch.setattr(
        pretrained, "embed", lambda b, new: counts.append(len(new)) or embed(b, new)
    )
    assert run.json("train", colours, "--backbone", backbone) == first
    (colours / "red/0.png").rename(colours / "red/renamed.png")
    photo(0).save(colours / "red/1.png")
    run("train", colours, "--backbone", backbone)
    assert counts == [1]


def test_the_real_backbone_is_the_default_and_knows_a_black_frame(run, data):
    for name in ("ants", "bees"):
        Path("few", name).mkdir(parents=True)
        for path in sorted((data / "photos/train" / name).iterdir())[:8]:
            shutil.copy(path, Path("few", name))
    Path("new").mkdir()
    Image.new("RGB", (640, 480)).save("new/black.jpg")
    for name in ("ants", "bees"):
        shutil.copy(min((data / "photos/val" / name).iterdir()), f"new/one of the {name}.jpg")

    assert "facebook/dinov2-small" in run("train", "few").stdout
    table = run.table("predict", "model.ogive", "new", "--sort-into", "sorted")

    assert table["note"].to_list() == ["unfamiliar", None, None]
    assert sorted(str(path) for path in Path("sorted").glob("*/*")) == [
        "sorted/ants/one of the ants.jpg",
        "sorted/bees/one of the bees.jpg",
        "sorted/unsure/black.jpg",
    ]
    assert len(ogive.load("model.ogive").features.backbone.revision) == 40


def test_a_backbone_sees_the_edges_of_a_wide_frame(colours, tmp_path):
    model = ogive.train(colours, backbone=tiny_backbone(tmp_path / "backbone"))
    frames = np.full((2, 90, 320, 3), 128, np.uint8)
    frames[1, :, :20] = (255, 0, 0)
    plain, marked = model.predict_proba(frames)
    assert plain != pytest.approx(marked)
