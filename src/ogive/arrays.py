"""The little that lets one piece of code compute on NumPy arrays and on PyTorch tensors."""

import sys
from typing import Any

import numpy as np

type Array = Any
"""A NumPy array, a SciPy sparse array or a tensor: they share no static type."""


def is_tensor(values: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(values, torch.Tensor)


def namespace(values: Array) -> Any:
    """The array API module that computes on `values`, on their own device."""
    if not is_tensor(values):
        return np
    import array_api_compat.torch

    return array_api_compat.torch


def to_numpy(values: Array) -> np.ndarray:
    if not is_tensor(values):
        return np.asarray(values)
    values = values.detach().cpu()
    is_narrow = values.is_floating_point() and values.element_size() < 4
    return (values.float() if is_narrow else values).numpy()  # NumPy has no bfloat16.
