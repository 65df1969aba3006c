"""Running pictures through a backbone."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any

import numpy as np
from safetensors import SafetensorError

from ogive.arrays import to_numpy
from ogive.errors import InputError, import_extra
from ogive.features.backbone import Backbone
from ogive.matrix.precision import full_precision

_GPU_BATCH = 64
_torch_threads = threading.Lock()


def embed(backbone: Backbone, pixels: np.ndarray) -> np.ndarray:
    """The backbone's pooled output for bytes of shape (n, size, size, 3)."""
    torch = import_extra("torch", "pretrained")
    network, has_pooler = _load(backbone)
    device = network.device
    mean, std = (torch.tensor(each, device=device) for each in (backbone.mean, backbone.std))

    @torch.inference_mode()
    def embed_batch(batch: Any) -> np.ndarray:
        inputs = (batch.to(device) * backbone.rescale - mean) / std
        output = network(pixel_values=inputs.permute(0, 3, 1, 2))
        pooled = getattr(output, "pooler_output", None) if has_pooler else None
        return to_numpy((output.last_hidden_state[:, 0] if pooled is None else pooled).flatten(1))

    pictures = torch.from_numpy(pixels)
    if device.type != "cpu":
        with full_precision(device):
            return np.concatenate([embed_batch(batch) for batch in pictures.split(_GPU_BATCH)])
    # A picture per thread beats threads that share a batch, and no picture's last digits
    # depend on its neighbours.
    with _torch_threads:
        n_threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with ThreadPoolExecutor(n_threads) as pool:
                return np.concatenate(list(pool.map(embed_batch, pictures.split(1))))
        finally:
            torch.set_num_threads(n_threads)


@lru_cache(maxsize=1)
def _load(backbone: Backbone) -> tuple[Any, bool]:
    """The network, on the best device, and whether its pooling layer was trained."""
    folder = backbone.folder()
    torch = import_extra("torch", "pretrained")
    transformers = import_extra("transformers", "pretrained")
    # It would report at length that the classifier on top of the backbone goes unused.
    verbosity = transformers.logging.get_verbosity()
    had_progress_bar = transformers.logging.is_progress_bar_enabled()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        network, loading = transformers.AutoModel.from_pretrained(
            folder,
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
            output_loading_info=True,
        )
    except (ImportError, OSError, ValueError, RuntimeError, SafetensorError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"The backbone {backbone.name} cannot be loaded: {reason}") from error
    finally:
        transformers.logging.set_verbosity(verbosity)
        if had_progress_bar:
            transformers.logging.enable_progress_bar()
    # Missing weights are drawn at random. ViT's pooling layer is, and its class token serves.
    missing = loading["missing_keys"]
    if untrained := sorted(key for key in missing if "pooler" not in key):
        raise InputError(f"The backbone {backbone.name} has no weights for {untrained[0]}.")
    network = getattr(network, "vision_model", network)
    if network.main_input_name != "pixel_values":
        raise InputError(f"The backbone {backbone.name} is not a model of pictures.")
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    return network.to(device).eval(), not missing
