"""One picture, as a viewer shows it: upright, in eight bits, in sRGB, and on white."""

import io
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageCms, ImageFile, UnidentifiedImageError

from ogive.errors import InputError
from ogive.readers.pictures.suffixes import PICTURE_SUFFIXES

MAX_MEGAPIXELS = 250
# Pictures this large are decoded one at a time, so that memory does not grow with the cores.
_LARGE_PIXELS = 50e6
_one_large_picture = threading.Lock()
_pillow_limit = threading.RLock()

pi_heif.register_heif_opener()
# Pillow knows more formats, but it hands some of them to other programs.
_FORMATS = "JPEG PNG GIF BMP WEBP TIFF AVIF HEIF PPM JPEG2000 ICO PSD QOI PCX TGA".split()  # noqa: SIM905

_TURN_OF_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class UnreadablePicture(InputError):
    """The message is the reason alone, to be listed beside the path."""


@dataclass(frozen=True)
class Picture:
    """Decoded pixels, with the steps that are cheaper once the picture is small still to come.

    Attributes:
        image: Opaque, in mode L, RGB or CMYK, and lying as the file stores it.
        reduction: How many times narrower the JPEG decoder made it.
        full_size: The width and height that the file stores.
        turn: What sets it upright.
        profile: Its ICC colour profile.
    """

    image: Image.Image
    reduction: int
    full_size: tuple[int, int]
    turn: Image.Transpose | None
    profile: bytes | None

    @classmethod
    def from_image(cls, image: Image.Image) -> Picture:
        image.load()
        return cls(_opaque_bytes(image), 1, image.size, _turn(image), image.info.get("icc_profile"))

    def upright(self, image: Image.Image) -> Image.Image:
        return image if self.turn is None else image.transpose(self.turn)

    def shrunk(self, width: int, height: int) -> Image.Image:
        """The whole frame, squeezed to this width and height and then set upright."""
        if self.full_size == (width, height):
            return self.upright(self.image)
        # The decoder rounds the size up, so its last row and column lie partly outside the frame.
        frame = (0, 0, self.full_size[0] / self.reduction, self.full_size[1] / self.reduction)
        small = self.image.resize((width, height), Image.Resampling.BICUBIC, frame, reducing_gap=3)
        return self.upright(small)

    def in_srgb(self, image: Image.Image) -> Image.Image:
        transform = self.profile and _to_srgb(self.profile, image.mode)
        return transform.apply(image) if transform else as_rgb(image)


@contextmanager
def own_size_limit() -> Iterator[None]:
    """Lift Pillow's process-wide limit, which is lower than ours, while files are opened."""
    with _pillow_limit:
        previous, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_MEGAPIXELS * 10**6
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = previous


def as_rgb(image: Image.Image) -> Image.Image:
    """`convert` would copy an image that is RGB already."""
    return image if image.mode == "RGB" else image.convert("RGB")


def could_be_picture(path: Path) -> bool:
    """Whether a file is named like a picture or, whatever its name, starts like one."""
    if path.suffix.lower() in PICTURE_SUFFIXES:
        return True
    try:
        with own_size_limit(), Image.open(path, formats=_FORMATS):
            return True
    except Exception as error:
        return isinstance(error, Image.DecompressionBombError | PermissionError)


@contextmanager
def open_picture(path: Path, at_least: int | None = None) -> Iterator[Picture]:
    """Decode a file's first frame. A JPEG comes out reduced, down to `at_least` pixels a side."""
    too_large = UnreadablePicture(f"it is larger than the limit of {MAX_MEGAPIXELS} megapixels")
    try:
        with Image.open(path, formats=_FORMATS) as image:
            width, height = image.size
            if width * height > MAX_MEGAPIXELS * 10**6:
                raise too_large
            drafted = image.draft(None, (at_least, at_least)) if at_least else None
            reduction = round(width / drafted[1][2]) if drafted else 1
            is_large = image.width * image.height > _LARGE_PIXELS
            with _one_large_picture if is_large else nullcontext():
                _scale_transparent_colour(image)
                picture = Picture.from_image(image)
                yield (
                    replace(picture, reduction=reduction, full_size=(width, height))
                    if drafted
                    else picture
                )
    except UnreadablePicture, MemoryError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        empty = path.stat().st_size == 0
        reason = "the file is empty" if empty else "it is not a picture in a known format"
        raise UnreadablePicture(reason) from None
    # Decoders meet damaged files with many kinds of exception.
    except Exception as error:
        reason = getattr(error, "strerror", None) or f"it is damaged ({str(error).strip()})"
        raise UnreadablePicture(reason) from None


def _turn(image: Image.Image) -> Image.Transpose | None:
    if image.format == "PNG" and not image.info:  # Looking costs a tenth of a tiny picture's time.
        return None
    try:
        return _TURN_OF_ORIENTATION.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except SyntaxError, ValueError, struct.error:
        return None  # Viewers show a picture whose EXIF is damaged as it lies.


def _scale_transparent_colour(image: ImageFile.ImageFile) -> None:
    """Pillow scales a PNG's 16-bit colours to eight bits, but not the transparent one."""
    if image.format == "PNG" and "transparency" in image.info and image.tile[0].args == "RGB;16B":
        image.info["transparency"] = tuple(sample >> 8 for sample in image.info["transparency"])


def _opaque_bytes(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return _deep_grey_as_bytes(image)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        layer = image if image.mode == mode + "A" else image.convert(mode + "A")
        paper = Image.new(mode, image.size, "white")
        paper.paste(layer, mask=layer)
        return paper
    return image if image.mode in (mode, "CMYK") else image.convert(mode)


def _deep_grey_as_bytes(image: Image.Image) -> Image.Image:
    """Scale by the format's range. Pillow's own conversion would turn all above 255 white."""
    samples = np.asarray(image)
    if image.mode == "F":
        levels = np.nan_to_num(samples * 255 if np.nanmax(samples) <= 1 else samples).round()
    else:
        bits = getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample)
        levels = samples >> (4 if bits == (12,) else 8)
    grey = levels.clip(0, 255).astype(np.uint8)
    if "transparency" in image.info:
        grey[samples == image.info["transparency"]] = 255
    return Image.fromarray(grey)


@lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is damaged or meant for another mode, which viewers ignore too."""
    try:
        # Without LittleCMS's one-pixel cache, threads can share a transform.
        return ImageCms.buildTransform(
            io.BytesIO(profile),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            flags=ImageCms.Flags.NOCACHE,
        )
    except ImageCms.PyCMSError:
        return None
