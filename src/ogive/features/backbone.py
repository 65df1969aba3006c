"""Finding a pretrained backbone, on Hugging Face or in a folder, and pinning its revision.

Nothing here imports PyTorch, so a run whose embeddings are all cached never waits for it.
"""

import hashlib
import json
import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ogive.errors import InputError, import_extra

DEFAULT_BACKBONE = "facebook/dinov2-small"
_PREPROCESSING = "preprocessor_config.json"
_CONFIG = "config.json"
_WEIGHTS = "model.safetensors"

logger = logging.getLogger("ogive")


@dataclass(frozen=True)
class Backbone:
    """A frozen network, which sees (byte * rescale - mean) / std at size x size pixels.

    Attributes:
        name: A Hugging Face name, or the absolute path of a folder.
        revision: The commit on Hugging Face, or "sha256:" and a digest of the folder's model.
    """

    name: str
    revision: str
    size: int
    rescale: float
    mean: list[float] = field(hash=False)
    std: list[float] = field(hash=False)

    @classmethod
    def find(cls, name: str) -> Backbone:
        """The folder of that name, else the revision already downloaded, else the newest."""
        folder = Path(name).expanduser()
        if folder.is_dir():
            name, revision = str(folder.resolve()), _digest(folder)
        else:
            folder = _fetch(name, _PREPROCESSING).parent
            revision = folder.name
        try:
            return cls(
                name, revision, *_preprocessing(json.loads((folder / _PREPROCESSING).read_bytes()))
            )
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"The {_PREPROCESSING} of {name} does not give a picture size and normalisation."
            ) from error

    def folder(self) -> Path:
        """Where the files of exactly this revision are, after downloading them if need be."""
        if not self.revision.startswith("sha256:"):
            _fetch(self.name, _CONFIG, self.revision)
            return _fetch(self.name, _WEIGHTS, self.revision).parent
        if _digest(Path(self.name)) != self.revision:
            raise InputError(
                f"The backbone in {self.name} has changed since this model was trained. "
                "Put the earlier one back, or train again."
            )
        return Path(self.name)


def _preprocessing(config: dict[str, Any]) -> tuple[int, float, list[float], list[float]]:
    """The size is that of the crop which the network was trained on. The whole frame goes in it."""
    size = (config.get("do_center_crop", True) and config.get("crop_size")) or config["size"]
    side = size if isinstance(size, int) else size.get("height") or size["shortest_edge"]
    rescale = config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1.0
    if not config.get("do_normalize", True):
        return side, rescale, [0.0], [1.0]
    return side, rescale, config["image_mean"], config["image_std"]


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for name in (_CONFIG, _PREPROCESSING, _WEIGHTS):
        if not (folder / name).is_file():
            raise InputError(f"The backbone's folder {folder} has no {name}.")
        with (folder / name).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"


def _fetch(name: str, file: str, revision: str | None = None) -> Path:
    """A file of a Hugging Face model. The network is used only when it is not yet on disk."""
    hub = import_extra("huggingface_hub", "pretrained")
    try:
        cached = hub.try_to_load_from_cache(name, file, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        # Asking first fails at once, where a download would retry aloud for half a minute.
        size = hub.get_hf_file_metadata(hub.hf_hub_url(name, file, revision=revision)).size
        if file == _WEIGHTS:
            logger.info("Downloading %s from Hugging Face, once: %.0f MB.", name, (size or 0) / 1e6)
        return Path(hub.hf_hub_download(name, file, revision=revision))
    # The client raises its HTTP library's own exceptions too.
    except Exception as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404) or isinstance(error, hub.errors.HFValidationError):
            raise InputError(
                f"The backbone {name} is not a folder, and Hugging Face offers no {file} under "
                "that name. A backbone is a transformers picture model with safetensors weights."
            ) from error
        raise InputError(
            f"The backbone {name} is not on this machine, and could not be downloaded from "
            f"Hugging Face ({error}). Connect to the network, or train with --backbone FOLDER "
            "or --features pixels."
        ) from error
