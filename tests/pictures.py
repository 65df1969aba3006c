"""Small pictures to test with."""

import numpy as np
from PIL import Image

COLOURS = {"blue": (40, 60, 200), "green": (40, 190, 70), "red": (210, 50, 40)}


def photo(seed, size=(40, 30), colour=(128, 128, 128)):
    """Smooth blotches around a colour, which JPEG keeps well."""
    blotches = np.random.default_rng(seed).integers(-40, 40, (6, 8, 3)) + colour
    return Image.fromarray(blotches.astype(np.uint8)).resize(size, Image.Resampling.BICUBIC)


def class_folders(root, per_class=12, seed=0):
    """Three class folders of PNGs."""
    for name, colour in COLOURS.items():
        (root / name).mkdir(parents=True)
        for number in range(per_class):
            photo([seed, number, *colour], colour=colour).save(root / name / f"{number}.png")
    return root
