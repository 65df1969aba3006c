"""Ogive's own threads. Each works on rows that stay in its cache, so BLAS is held to one."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_in_worker = ContextVar("in_worker", default=False)


class _BlasHold:
    """BLAS's limit belongs to the process: the first holder lowers it and the last restores it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.limits: list[tuple[Any, int]] = []

    def restore(self) -> None:
        for library, limit in self.limits:
            library.set_num_threads(limit)
        self.limits = []


_hold = _BlasHold()


@cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  SciPy brings a BLAS of its own, which must be held too.

    return ThreadpoolController().select(user_api="blas").lib_controllers


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, thread_name_prefix="ogive")


def _forget_parent_threads() -> None:
    global _hold
    _hold.restore()
    _hold = _BlasHold()
    _pool.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent_threads)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    hold = _hold
    with hold.lock:
        if not hold.holders:
            hold.limits = [(library, library.get_num_threads()) for library in _blas_libraries()]
            for library, _ in hold.limits:
                library.set_num_threads(1)
        hold.holders += 1
    try:
        yield
    finally:
        with hold.lock:
            hold.holders -= 1
            if not hold.holders:
                hold.restore()


def thread_count() -> int:
    """As many threads as the user allows BLAS, whether by threadpoolctl, joblib or a variable."""
    if _in_worker.get():
        return 1
    with _hold.lock:
        limits = [limit for _, limit in _hold.limits]
        limits = limits or [library.get_num_threads() for library in _blas_libraries()]
    return min(limits) if limits else os.process_cpu_count() or 1


def as_worker[Answer](function: Callable[..., Answer], *arguments: Any) -> Answer:
    """Call `function` as one of several workers, which starts no threads of its own."""
    token = _in_worker.set(True)
    try:
        return function(*arguments)
    finally:
        _in_worker.reset(token)


def stream_threads[Item, Answer](
    function: Callable[[Item], Answer], items: Iterable[Item]
) -> Iterator[Answer]:
    """`map` on threads. Answers come in order, so that a sum of them never depends on timing."""
    items = list(items)
    if len(items) < 2 or (size := thread_count()) < 2:
        yield from map(function, items)
        return
    # The context carries NumPy's error settings to the threads.
    context = copy_context()

    def run(item: Item) -> Answer:
        return context.copy().run(as_worker, function, item)

    # Waking a thread costs as much as a small task, so the caller takes one of a few items itself.
    n_own = int(len(items) <= size)
    with one_blas_thread():
        others = _pool(size).map(run, items[n_own:])
        yield from map(run, items[:n_own])
        yield from others


def map_threads[Item, Answer](
    function: Callable[[Item], Answer], items: Iterable[Item]
) -> list[Answer]:
    return list(stream_threads(function, items))
