import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from ogive.readers.examples import Labels
from ogive.readers.pictures import copies
from ogive.readers.pictures.collection import Collection, read_batches
from tests.pictures import photo


def copy_ids(items, size=16):
    pictures = Collection(items, labels=Labels.from_text("a" * len(items)))
    return copies.copy_ids(next(read_batches(pictures, size, 100)).fingerprints).tolist()


def saturated_noise():
    return Image.fromarray(np.random.default_rng(0).choice(np.uint8([0, 255]), (131, 203, 3)))


@pytest.mark.parametrize("size", [1, 16, 224])
@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize(
    "original", [photo(0, (403, 301)), saturated_noise(), photo(0).convert("L")]
)
def test_a_jpeg_equals_its_lossless_copies(tmp_path, original, orientation, size):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    original.save(tmp_path / "a.jpg", exif=exif, quality=40)
    original.save(tmp_path / "progressive.jpg", exif=exif, quality=40, progressive=True)
    with Image.open(tmp_path / "a.jpg") as jpeg:
        decoded = ImageOps.exif_transpose(jpeg)
    decoded.save(tmp_path / "a.png")
    decoded.convert("RGBA").save(tmp_path / "a.tif")
    decoded.save(tmp_path / "a.webp", lossless=True)
    assert copy_ids([*tmp_path.iterdir(), np.asarray(decoded)], size) == [0] * 6


def test_one_changed_pixel_makes_another_picture(tmp_path):
    photo(0, (400, 300)).save(tmp_path / "a.jpg")
    with Image.open(tmp_path / "a.jpg") as jpeg:
        changed = np.array(jpeg)
    changed[7, 7, 0] ^= 1
    assert copy_ids([tmp_path / "a.jpg", changed, changed.reshape(400, 300, 3)]) == [0, 1, 2]


def test_only_jpegs_that_could_have_a_copy_are_decoded_again(tmp_path, monkeypatch):
    paths = [tmp_path / f"{level}.jpg" for level in (50, 128, 200)]
    for path in paths:
        photo(0, (400, 300), int(path.stem)).save(path)
    decoded = []
    monkeypatch.setattr(copies, "_full_digest", lambda path: decoded.append(path) or b"")
    copy_ids([*paths, photo(0, (400, 300), 128), photo(0, (200, 150), 50)])
    assert decoded == [paths[1]]


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_picture_used_at_its_own_size_equals_its_turned_copy(tmp_path, mode):
    original, exif = photo(0, (16, 16)).convert(mode), Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    original.save(tmp_path / "a.png")
    original.rotate(180).save(tmp_path / "b.png", exif=exif)
    original.rotate(180).save(tmp_path / "c.png")
    assert copy_ids(sorted(tmp_path.iterdir())) == [0, 0, 2]
