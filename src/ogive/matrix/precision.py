"""Keeping all of float32's digits in PyTorch's products.

A program that trains networks often turns on autocast or TF32, which keep about three. A fit would
then settle on the optimum of rounded data.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from ogive.matrix.hold import Hold


def _backends() -> list[Any]:
    from torch.backends import cuda, mkldnn

    return [cuda.matmul, mkldnn.matmul]


def _precisions() -> list[str]:
    return [backend.fp32_precision for backend in _backends()]


def _set_precisions(precisions: list[str]) -> None:
    for backend, precision in zip(_backends(), precisions, strict=True):
        backend.fp32_precision = precision


_exact_products = Hold(_precisions, _set_precisions, "ieee")


@contextmanager
def full_precision(device: Any) -> Iterator[None]:
    import torch

    # Writing a setting stops it from following the general one, so a sound one is left alone.
    is_reduced = {"tf32", "bf16"}.intersection(_exact_products.users_values())
    products = _exact_products() if is_reduced else nullcontext()
    with products, torch.autocast(device.type, enabled=False):
        yield
