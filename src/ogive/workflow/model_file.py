"""The model file: arrays in safetensors, described by JSON in its metadata."""

import hashlib
import json
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors
import safetensors.numpy

from ogive.errors import InputError
from ogive.network import Layer
from ogive.workflow.kinds import KINDS, module_for

if TYPE_CHECKING:
    from ogive.workflow.model import Model

FORMAT_VERSION = 3


def to_bytes(model: Model) -> bytes:
    settings, feature_arrays = model.features.state()
    arrays = {f"features.{name}": array for name, array in feature_arrays.items()}
    for number, layer in enumerate(model.layers):
        arrays |= {f"layers.{number}.weights": layer.weights, f"layers.{number}.bias": layer.bias}
    # Not in the metadata, which has a size limit that a confusion matrix or a list could pass.
    arrays["results"] = np.frombuffer(zlib.compress(json.dumps(model.results).encode()), np.uint8)
    # safetensors writes an array's memory as it lies, whatever its strides.
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    description = {
        "format_version": FORMAT_VERSION,
        "kind": model.kind,
        "classes": model.classes,
        "features": {"name": model.features.name, "settings": settings},
        "activations": [layer.activation for layer in model.layers],
    }
    description["checksum"] = _checksum(description, arrays)
    return safetensors.numpy.save(arrays, metadata={"ogive": json.dumps(description)})


def read(path: Path) -> dict[str, Any]:
    """The fields of the `Model` in a file."""
    try:
        return _assemble(*_checked_contents(path))
    except InputError:
        raise
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError, zlib.error) as error:
        raise InputError(f"{path} is not an Ogive model, or it is damaged.") from error


def _checked_contents(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    if path.is_dir():
        raise InputError(f"{path} is a folder, where a model file was expected.")
    with safetensors.safe_open(path, framework="numpy") as file:
        description = json.loads(file.metadata()["ogive"])
        if (version := description["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, and this Ogive reads up to "
                f"{FORMAT_VERSION}. Install a newer Ogive."
            )
        arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
    if description.pop("checksum") != _checksum(description, arrays):
        raise InputError(f"{path} is damaged: its contents do not match its checksum.")
    if description["kind"] not in KINDS:
        raise ValueError("unknown kind of data")
    return description, arrays


def _assemble(description: dict[str, Any], arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    features = module_for(description["kind"]).restore_features(
        description["features"]["name"],
        description["features"]["settings"],
        {
            name.removeprefix("features."): array
            for name, array in arrays.items()
            if name.startswith("features.")
        },
    )
    layers = [
        Layer(arrays[f"layers.{number}.weights"], arrays[f"layers.{number}.bias"], activation)
        for number, activation in enumerate(description["activations"])
    ]
    return {
        "kind": description["kind"],
        "features": features,
        "layers": layers,
        "classes": description["classes"],
        "results": json.loads(zlib.decompress(arrays["results"].tobytes())),
    }


def _checksum(description: dict[str, Any], arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(description).encode())
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()
