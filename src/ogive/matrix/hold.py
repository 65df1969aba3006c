"""Changing a setting of the whole process for as long as any thread needs it so."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Hold[Value]:
    """The first holder sets every value to `held`, and the last puts the user's values back."""

    def __init__(
        self, read: Callable[[], list[Value]], write: Callable[[list[Value]], None], held: Value
    ) -> None:
        self._read, self._write, self._held = read, write, held
        self._lock = threading.Lock()
        self._holders: set[object] = set()
        self._before: list[Value] = []
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget_parent)

    def users_values(self) -> list[Value]:
        with self._lock:
            return self._before if self._holders else self._read()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        holder = object()
        with self._lock:
            if not self._holders:
                self._before = self._read()
                self._write([self._held] * len(self._before))
            self._holders.add(holder)
        try:
            yield
        finally:
            self._release({holder})

    def _release(self, holders: set[object]) -> None:
        with self._lock:
            if self._holders and self._holders <= holders:
                self._write(self._before)
            self._holders -= holders

    def _forget_parent(self) -> None:
        self._lock = threading.Lock()
        self._release(set(self._holders))
