import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms

from ogive.readers.pictures.collection import read_batches, thumbnail
from ogive.readers.pictures.finding import find_pictures
from tests.pictures import photo


def read(data, size=32):
    return next(read_batches(find_pictures(data, labelled=False), size, 100))


def pixels(data, size=32):
    batch = read(data, size)
    assert not batch.unreadable
    return batch.values[0].astype(int)


def png(width, height, depth, colour_type, rows, transparent=b""):
    """Written byte by byte, since Pillow cannot save these depths."""
    chunks = [(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0))]
    chunks += [(b"tRNS", transparent)] if transparent else []
    chunks += [(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows))), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in chunks
    )


def test_every_sample_format_loads(data):
    batch = read(data / "picture-formats")
    assert (len(batch), batch.unreadable) == (42, {})


def test_the_eight_sample_orientations_look_alike(data):
    portraits = read(data / "picture-formats" / "exif-orientation").values.astype(int)
    assert len(portraits) == 8
    assert np.abs(portraits - portraits[0]).mean(axis=(1, 2, 3)).max() < 2


# How each orientation stores an upright picture, from the EXIF standard's table.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.transpose(1, 0, 2),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).transpose(1, 0, 2),
    8: lambda a: np.rot90(a, -1),
}


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
def test_every_orientation_is_set_upright(tmp_path, suffix):
    upright = photo(0, (301, 163))
    for orientation, store in STORED.items():
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        path = tmp_path / f"{orientation}.{suffix}"
        Image.fromarray(store(np.asarray(upright))).save(path, exif=exif)
        assert np.abs(pixels(path) - upright.resize((32, 32))).mean() < 2.5, orientation
        assert thumbnail(path, 100).size == (100, 54)


def test_damaged_exif_does_not_cost_the_picture(tmp_path):
    photo(0).save(tmp_path / "a.png", exif=b"Exif\0\0nonsense")
    assert np.array_equal(pixels(tmp_path / "a.png"), pixels(photo(0)))


@pytest.mark.parametrize(
    ("order", "suffix"), [("<", "tif"), (">", "tif"), ("<", "png"), ("<", "pgm")]
)
def test_sixteen_bit_grey_is_neither_clipped_nor_stretched(tmp_path, order, suffix):
    levels = np.tile(np.arange(60, 188, 4), (32, 1))
    Image.fromarray((levels * 257).astype(f"{order}u2")).save(tmp_path / f"a.{suffix}")
    assert np.array_equal(pixels(tmp_path / f"a.{suffix}"), np.dstack([levels] * 3))


def test_the_sixteen_bit_samples_are_dark_in_both_byte_orders(data):
    other = data / "picture-formats" / "other"
    little, big = (pixels(other / f"16bit.{order}cropped.tif") for order in ("", "MM."))
    assert np.array_equal(little, big)
    assert (little.min(), little.max()) == (291 // 256, 694 // 256)


@pytest.mark.parametrize(
    ("mode", "colour", "suffix", "shown"),
    [
        ("CMYK", (255, 0, 255, 0), "jpg", (0, 255, 0)),
        ("CMYK", (0, 255, 255, 0), "tif", (255, 0, 0)),
        ("RGBA", (0, 0, 0, 0), "png", (255, 255, 255)),
        ("RGBA", (255, 0, 0, 51), "png", (255, 204, 204)),
        ("LA", (0, 204), "png", (51, 51, 51)),
        ("P", (10, 200, 30), "gif", (10, 200, 30)),
        ("1", 1, "bmp", (255, 255, 255)),
        ("F", 0.2, "tif", (51, 51, 51)),
        ("LAB", (255, 128, 128), "tif", (255, 255, 255)),
    ],
)
def test_colours_are_those_that_a_viewer_shows(tmp_path, mode, colour, suffix, shown):
    Image.new(mode, (90, 70), colour).save(tmp_path / f"a.{suffix}")
    assert np.abs(pixels(tmp_path / f"a.{suffix}") - shown).max() <= 2


@pytest.mark.parametrize(
    ("depth", "colour_type", "row", "transparent", "opaque"),
    [
        (2, 0, [0b01_10_0000], [0, 1], 170),
        (4, 0, [0x34], [0, 3], 68),
        (16, 0, [10, 20, 30, 40], [10, 20], 30),
        (16, 2, [10, 20] * 3 + [20, 10] * 3, [10, 20] * 3, 20),
    ],
)
def test_a_transparent_colour_is_white_at_any_depth(
    tmp_path, depth, colour_type, row, transparent, opaque
):
    (tmp_path / "a.png").write_bytes(
        png(2, 2, depth, colour_type, [bytes(row)] * 2, bytes(transparent))
    )
    assert pixels(tmp_path / "a.png", 2)[0].tolist() == [[255] * 3, [opaque] * 3]


def test_a_colour_profile_is_applied_and_a_damaged_one_ignored(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    for profile, shown in [(swapped, (0, 0, 200)), (srgb[:200], (200, 0, 0))]:
        Image.new("RGB", (8, 8), (200, 0, 0)).save(tmp_path / "a.png", icc_profile=profile)
        assert np.abs(pixels(tmp_path / "a.png") - shown).max() <= 1


def test_an_animation_gives_its_first_frame(tmp_path):
    first, second = (Image.new("RGB", (8, 8), colour) for colour in ("red", "blue"))
    first.save(tmp_path / "a.gif", append_images=[second])
    assert (pixels(tmp_path / "a.gif") == (255, 0, 0)).all()


@given(st.integers(1, 700), st.integers(1, 700))
def test_a_reduced_jpeg_matches_its_full_decoding(tmp_path_factory, width, height):
    path = tmp_path_factory.getbasetemp() / "reduced.jpg"
    photo(1, (width, height)).save(path, quality=95)
    with Image.open(path) as full:
        assert np.abs(pixels(path) - full.resize((32, 32))).mean() < 1.5


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [15_812, 30_000])
def test_a_picture_above_the_limit_is_refused_from_its_header(tmp_path, side):
    (tmp_path / "a.png").write_bytes(png(side, side, 8, 2, []))
    limit = Image.MAX_IMAGE_PIXELS
    assert "250 megapixels" in read(tmp_path / "a.png").unreadable[0]
    assert limit == Image.MAX_IMAGE_PIXELS


def test_a_picture_between_pillows_limit_and_ours_loads(tmp_path):
    (tmp_path / "a.png").write_bytes(png(16_000, 12_000, 1, 0, [b"\xff" * 2000] * 12_000))
    assert (pixels(tmp_path / "a.png") == 255).all()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF", "TIFF", "WEBP", "BMP", "AVIF"])
def test_a_file_cut_short_is_unreadable(tmp_path, kind):
    file = io.BytesIO()
    photo(0, (200, 150)).save(file, kind)
    for tenths in range(10):
        (tmp_path / f"{tenths}.jpg").write_bytes(file.getvalue()[: file.tell() * tenths // 10])
    assert list(read(tmp_path).unreadable) == list(range(10))
