"""Ogive's own threads. Each works on rows that stay in its cache, so BLAS is held to one."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from ogive.matrix.hold import Hold

_in_worker = ContextVar("in_worker", default=False)


@cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  SciPy brings a BLAS of its own, which must be held too.

    return ThreadpoolController().select(user_api="blas").lib_controllers


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, thread_name_prefix="ogive")


def _blas_limits() -> list[int]:
    return [library.get_num_threads() for library in _blas_libraries()]


def _limit_blas(limits: list[int]) -> None:
    for library, limit in zip(_blas_libraries(), limits, strict=True):
        library.set_num_threads(limit)


one_blas_thread = Hold(_blas_limits, _limit_blas, 1)

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def thread_count() -> int:
    """As many threads as the user allows BLAS, whether by threadpoolctl, joblib or a variable."""
    if _in_worker.get():
        return 1
    limits = one_blas_thread.users_values()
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
