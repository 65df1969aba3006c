import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.linear_model import LogisticRegression

import ogive

PUBLISHED_COSTS = [
    *(0.693147, 0.584508, 0.466949, 0.376007, 0.331463, 0.303273, 0.279880, 0.260042, 0.242941),
    *(0.228004, 0.214820, 0.203078, 0.192544, 0.183033, 0.174399, 0.166521, 0.159305, 0.152667),
    *(0.146542, 0.140872),
]


def test_gradient_descent_gives_the_published_cat_run(run, data):
    test = data / "course/test_catvnoncat.h5"
    results = run.json(
        *("train", data / "course/train_catvnoncat.h5", "--test", test, "--features", "pixels"),
        *("--solver", "gd", "--learning-rate", 0.005, "--epochs", 2000, "--C", "inf"),
    )
    assert results["classes"] == ["non-cat", "cat"]
    assert results["loss_curve"][::100] == pytest.approx(PUBLISHED_COSTS, abs=5e-7)
    assert (results["train"]["accuracy"], results["test"]["accuracy"]) == (207 / 209, 0.7)
    assert run.json("evaluate", "model.ogive", test)["log_loss"] == results["test"]["log_loss"]


def test_where_no_penalty_beats_guessing_the_model_still_looks_at_its_input(run, data):
    training, test = (data / f"course/{part}_catvnoncat.h5" for part in ("train", "test"))
    results = run.json("train", training, "--test", test, "--features", "pixels")
    assert (results["C"], results["test"]["accuracy"]) == (1, 0.72)
    assert "guessing" in results["notices"][0]
    assert "try --features pretrained" in run("evaluate", "model.ogive", test).stdout


def test_the_demo_learns_digits_and_its_next_steps_work(run):
    output = run("demo", "digits").stdout
    assert float(output.split("Accuracy is ")[1].split("%")[0]) > 94
    for line in output.split("Try next:\n")[1].splitlines():
        run(*line.split()[1:])
    assert Path("page.html").exists()


def test_a_fifth_is_held_out_and_the_saved_model_is_fitted_on_everything(run, colours):
    held_out = run.json("train", colours, "--size", 4, "--C", 1, "-o", "held-out.ogive")
    run("train", colours, "--size", 4, "--C", 1, "--test", colours, "-o", "whole.ogive")
    assert (held_out["train"]["n"], held_out["test"]["n"]) == (28, 8)
    assert ogive.load("held-out.ogive").predict_proba(colours) == pytest.approx(
        ogive.load("whole.ogive").predict_proba(colours), abs=1e-6
    )


def test_the_terminal_shows_the_figures_and_a_networks_cost_curve(run, colours):
    output = run(
        "train", colours, "--size", 4, "--hidden", "6,5", "--activation", "tanh,relu"
    ).stdout
    for expected in [
        "6, 5 units",
        "Cost:",
        "█",
        "baseline",
        "log loss",
        "AUC",
        "true \\ predicted",
    ]:
        assert expected in output


def test_classes_are_matched_by_name(run, colours):
    shutil.copytree(colours / "red", "test/RED")
    results = run.json("train", colours, "--size", 4, "--test", "test")
    assert results["classes"] == ["blue", "green", "red"]
    assert results["test"]["confusion"] == [[0, 0, 0], [0, 0, 0], [0, 0, 12]]
    assert len(results["copies"]["in_test"]) == 12


def test_a_folder_may_hold_its_own_split(run, colours):
    shutil.copytree(colours, "split/train")
    shutil.copytree(colours / "red", "split/val/red")
    results = run.json("train", "split", "--size", 4)
    assert (results["train"]["n"], results["test"]["n"], results["held_out"]) == (36, 12, False)


def test_copies_never_straddle_the_split(colours):
    for picture in list(colours.glob("*/*.png")):
        Image.open(picture).save(picture.with_suffix(".bmp"))
    held_out = {Path(source) for source in ogive.train(colours, size=4).evaluation.sources}
    assert held_out == {path.with_suffix(end) for path in held_out for end in (".png", ".bmp")}


def test_unreadable_pictures_and_copies_under_two_labels_are_listed(run, colours):
    (colours / "red/empty.png").touch()
    shutil.copy(colours / "red/1.png", colours / "blue/also-red.png")
    result = run("train", colours, "--size", 4)
    assert "empty.png" in result.stderr
    assert f"{colours}/blue/also-red.png = {colours}/red/1.png" in result.stderr


def test_predict_gives_every_picture_a_row_and_sorts_the_readable_ones(run, colours):
    run("train", colours, "--size", 4)
    shutil.copytree(colours / "red", "new/deep")
    Path("new/broken.jpg").write_text("not a picture")
    Image.new("RGB", (9, 9), (90, 90, 90)).save("new/grey.png")

    table = run.table(
        "predict", "model.ogive", "new", "--sort-into", "sorted", "--min-confidence", 0.8
    )

    assert table.columns == ["source", "prediction", "p_blue", "p_green", "p_red", "note"]
    rows = {row[0]: row for row in table.rows()}
    assert len(rows) == 14
    assert rows["new/broken.jpg"][1:5] == (None,) * 4
    assert rows["new/broken.jpg"][5].startswith("unreadable")
    assert len(list(Path("sorted/red").iterdir())) == 12
    assert [path.name for path in Path("sorted/unsure").iterdir()] == ["grey.png"]


def test_a_picture_scores_the_same_alone_in_a_batch_and_after_loading(colours, tmp_path):
    wide = tmp_path / "wide.jpg"
    Image.fromarray(np.random.default_rng(1).integers(255, size=(70, 300, 3), dtype="u1")).save(
        wide
    )
    model = ogive.train(colours, size=8, hidden=[5])
    alone = model.predict_proba(wide)
    model.save(tmp_path / "m.ogive")
    in_batch = ogive.load(tmp_path / "m.ogive").predict_proba(
        [colours, colours / "red/1.png", wide]
    )
    assert in_batch.shape == (38, 3)
    assert in_batch[-1:] == pytest.approx(alone, abs=1e-12)


def test_tables_of_notes_beside_the_pictures_do_not_hide_them(run, colours):
    for picture in list(colours.glob("*/*.png")):
        Image.open(picture).save(picture.with_suffix(".ppm"))
        picture.replace(picture.with_suffix(".csv")).write_text("left,top\n1,2\n")
    assert run.json("train", colours, "--size", 4)["classes"] == ["blue", "green", "red"]


def test_a_name_that_is_not_text_is_ranked_and_sorted(run, colours):
    run("train", colours, "--size", 4)
    name = os.fsdecode(b"caf\xe9.png")
    shutil.copy(colours / "red/1.png", name)
    ranking = "--top", 1, "--rank-by", "red"
    run("predict", "model.ogive", colours / "blue", name, *ranking, "--sort-into", "sorted")
    assert list(Path("sorted").glob("*/*")) == [Path("sorted/red", name)]


def test_grey_pictures_give_the_optimum_over_all_three_channels(tmp_path):
    rng = np.random.default_rng(0)
    grey, labels = rng.integers(256, size=(90, 5, 5), dtype=np.uint8), np.arange(90) % 3
    np.savez(tmp_path / "grey.npz", x=grey, y=labels)
    ogive.train(tmp_path / "grey.npz", size=5, C=2).save(tmp_path / "m.ogive")
    direct = LogisticRegression(alpha=0.5, solver="newton-cg", tol=1e-8)
    direct.fit(grey.reshape(90, -1).repeat(3, 1) / 255, labels)
    colour = rng.integers(256, size=(9, 5, 5, 3), dtype=np.uint8)
    assert ogive.load(tmp_path / "m.ogive").predict_proba(colour) == pytest.approx(
        direct.predict_proba(colour.reshape(9, -1) / 255), abs=1e-4
    )


def test_an_array_and_its_pictures_as_files_are_copies(tmp_path):
    grey = np.random.default_rng(0).integers(256, size=(20, 6, 6), dtype=np.uint8)
    np.savez(tmp_path / "grey.npz", x=grey, y=np.arange(20) % 2)
    (tmp_path / "test/0").mkdir(parents=True)
    Image.fromarray(grey[4]).save(tmp_path / "test/0/copy.png")
    stages = []
    model = ogive.train(
        tmp_path / "grey.npz",
        test=tmp_path / "test",
        size=6,
        progress=lambda stage, *_: stages.append(stage),
    )
    assert len(model.results["copies"]["in_test"]) == 1
    assert model.predict_proba(grey)[4] == pytest.approx(model.predict_proba(tmp_path / "test")[0])
    assert "Predicting" not in stages  # A second stage would restart the bar at every batch.


def test_a_model_in_python_takes_what_the_command_does(colours, tmp_path):
    model = ogive.train(colours, size=4)
    best = model.predictions(colours.glob("*/*"), top=3, rank_by="red", sort_into=tmp_path / "best")
    assert best["prediction"].to_list() == ["red"] * 3
    assert len(list(tmp_path.glob("best/red/*"))) == 3
    assert model.predict_proba(np.zeros((7, 9), np.uint8)).shape == (1, 3)
