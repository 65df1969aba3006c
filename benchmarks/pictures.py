"""Reading photos, and embedding them with a pretrained backbone."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image

from benchmarks.harness import REFERENCE_DATA, Result, best_time
from ogive.features.backbone import DEFAULT_BACKBONE
from ogive.progress import silent
from ogive.workflow import pictures
from ogive.workflow.options import Options

PHOTOS = REFERENCE_DATA / "photos"


def _read(folder: Path, features: str) -> None:
    examples = pictures.read_training(folder, Options(features=features), silent)
    pictures.copy_ids(examples.fingerprints)


def _pillow_loop(folder: Path) -> np.ndarray:
    paths = sorted(folder.glob("*/*"))
    return np.stack([Image.open(path).convert("RGB").resize((64, 64)) for path in paths])


def reading() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as temporary:
        large = Path(temporary)
        (large / "ants").mkdir()
        for path in sorted(PHOTOS.glob("val/ants/*"))[:12]:
            Image.open(path).resize((4000, 3000)).save(large / "ants" / path.name, quality=90)
        for problem, folder in [
            ("reading photos", PHOTOS / "train"),
            ("reading 12 MP photos", large),
        ]:
            seconds = best_time(partial(_read, folder, "pixels"))
            peer_seconds = best_time(partial(_pillow_loop, folder))
            rate = len(list(folder.glob("*/*"))) / seconds
            yield Result(
                problem, seconds, "a Pillow loop", peer_seconds, 3, f"{rate:,.0f} a second"
            )


def embedding() -> Iterator[Result]:
    import torch
    from transformers import AutoImageProcessor, AutoModel

    paths = sorted(PHOTOS.glob("val/*/*"))[:64]
    processor = AutoImageProcessor.from_pretrained(DEFAULT_BACKBONE)
    network = AutoModel.from_pretrained(DEFAULT_BACKBONE).eval()

    @torch.inference_mode()
    def transformers_loop(paths: list[Path]) -> None:
        for start in range(0, len(paths), 16):
            batch = [Image.open(path).convert("RGB") for path in paths[start : start + 16]]
            network(**processor(batch, return_tensors="pt"))

    def ours(paths: list[Path]) -> None:
        with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, OGIVE_CACHE=cache):
            folder = Path(cache, "photos", "all")
            folder.mkdir(parents=True)
            for path in paths:
                (folder / path.name).symlink_to(path)
            _read(folder.parent, "pretrained")

    ours(paths[:2])
    transformers_loop(paths[:2])
    seconds = best_time(partial(ours, paths))
    peer_seconds = best_time(partial(transformers_loop, paths))
    note = f"{len(paths) / seconds:.1f} a second"
    yield Result("embedding photos", seconds, "a transformers loop", peer_seconds, 1, note)


def second_run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-m", "ogive", "train", PHOTOS, "-o", f"{cache}/m"]
        environment = os.environ | {"OGIVE_CACHE": cache}
        run = partial(subprocess.run, command, env=environment, check=True, capture_output=True)
        first = best_time(run, most=1)
        yield Result("training on photos again", best_time(run), "the first run", first, 5)


BENCHMARKS = {"reading-photos": reading, "embedding": embedding, "second-run": second_run}
