"""Loops that arrays cannot express, compiled by Numba when first called."""

import logging
from collections.abc import Callable
from functools import cache, wraps
from typing import Any


@cache
def _announce_compiling() -> None:
    logging.getLogger("ogive").info("Compiling a solver for this machine, which takes a moment.")


@cache
def _watch_for_compiling() -> None:
    """Numba starts its compiler only for what its cache lacks: that is the time to say so."""
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, started: Any) -> None:
            if str(started.data["dispatcher"].py_func.__module__).startswith("ogive."):
                _announce_compiling()

        def on_end(self, ended: Any) -> None:
            pass

    event.register("numba:compile", Announcer())


@cache
def _dispatcher(function: Callable[..., Any]) -> Any:
    import numba

    _watch_for_compiling()
    # Sums may be reordered to vectorise, but NaN and infinity keep their meaning. The kernels are
    # serial because Numba's own threads abort after a fork, and under other threads.
    options = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Nowhere is writable, so each process compiles for itself.
        return numba.njit(**options)(function)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` lazily, cache it on disk, and run it without the GIL."""

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return _dispatcher(function)(*arguments)

    return call
