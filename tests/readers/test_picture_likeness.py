import io

import numpy as np
import pytest
from PIL import Image, ImageEnhance

import ogive
from ogive.readers.pictures.likeness import join_near_copies, outline_of


def recompressed(photo):
    photo.save(file := io.BytesIO(), "JPEG", quality=40)
    return Image.open(file)


CHANGES = {
    "recompressed": recompressed,
    "resized": lambda photo: photo.resize((100, 75)),
    "darkened": lambda photo: ImageEnhance.Brightness(photo).enhance(0.7),
    "mirrored": lambda photo: photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "turned": lambda photo: photo.transpose(Image.Transpose.ROTATE_90),
}


@pytest.fixture(scope="module")
def photos(data):
    paths = sorted((data / "photos" / "val").glob("*/*.jpg"))[::2]
    return [Image.open(path).convert("RGB").resize((200, 150)) for path in paths]


def firsts_of(pictures):
    outlines = [outline_of(picture.resize((64, 64))) for picture in pictures]
    return join_near_copies(np.arange(len(pictures)), outlines)


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_photo_joins_its_original_and_no_other(photos, change):
    originals, changed = np.split(firsts_of([*photos, *map(CHANGES[change], photos)]), 2)
    assert originals.tolist() == list(range(len(photos)))
    assert np.mean(changed == originals) > 0.95


def test_many_frames_of_one_scene_stay_apart(photos):
    noise = np.random.default_rng(0).integers(0, 3, (100, 150, 200, 3), np.uint8)
    frames = [Image.fromarray(np.asarray(photos[0]) // 2 + each) for each in noise]
    assert len(set(firsts_of(frames))) == 100


def test_near_copies_of_coin_tosses_are_not_learned(photos, tmp_path):
    for number, photo in enumerate(photos):
        (folder := tmp_path / "ab"[number % 2]).mkdir(exist_ok=True)
        for side in range(100, 150, 10):
            photo.resize((side, side)).save(folder / f"{number}-{side}.jpg")
    results = ogive.train(tmp_path, features="pixels", size=16, C=1).results
    assert results["train"]["accuracy"] == 1
    assert results["test"]["accuracy"] < 0.8
    assert results["copies"] == {"under_two_labels": [], "in_test": []}


def test_a_near_copy_in_the_test_set_is_listed(photos, tmp_path):
    for number, photo in enumerate(photos):
        folder = tmp_path / ("train" if number < 30 else "test") / "ab"[number % 2]
        folder.mkdir(parents=True, exist_ok=True)
        photo.save(folder / f"{number}.jpg")
    CHANGES["mirrored"](photos[0]).save(tmp_path / "test/a/mirrored.jpg")
    copies = ogive.train(tmp_path, features="pixels", size=32, C=1).results["copies"]
    assert copies["in_test"] == [[f"{tmp_path}/train/a/0.jpg", f"{tmp_path}/test/a/mirrored.jpg"]]
