"""Embeddings kept on disk, so that no picture goes through a backbone twice."""

import hashlib
import logging
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import platformdirs

logger = logging.getLogger("ogive")


class EmbeddingCache:
    """One SQLite file per backbone, keyed by the pixels that the backbone would see."""

    def __init__(self, backbone_identity: str) -> None:
        folder = Path(os.environ.get("OGIVE_CACHE") or platformdirs.user_cache_dir("ogive"))
        name = hashlib.sha256(backbone_identity.encode()).hexdigest()[:32]
        self._path = folder / f"embeddings-{name}.sqlite"
        self._is_usable = True

    def embed(self, pixels: np.ndarray, compute: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """A float32 row for each picture. `compute` gets only those that are new."""
        keys = [hashlib.sha256(picture).digest() for picture in pixels]
        known: dict[bytes, bytes] = {}
        with self._tolerating_failure(), self._connect() as database:
            marks = ",".join("?" * len(keys))
            known.update(database.execute(f"SELECT * FROM embeddings WHERE key IN ({marks})", keys))
        if row_of_new := {key: row for row, key in enumerate(keys) if key not in known}:
            vectors = compute(pixels[list(row_of_new.values())]).astype("<f4")
            new = dict(zip(row_of_new, map(bytes, vectors), strict=True))
            with self._tolerating_failure(), self._connect() as database:
                database.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?)", new.items())
            known |= new
        return np.stack([np.frombuffer(known[key], "<f4") for key in keys])

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        """One transaction. Each batch is committed, so an interrupted run loses one at most."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._path)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS embeddings (key PRIMARY KEY, vector)")
            yield database

    @contextmanager
    def _tolerating_failure(self) -> Iterator[None]:
        """A full disk or a damaged cache costs time, never the run."""
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            if self._is_usable:
                logger.info("Going on without the cache %s: %s", self._path, error)
            self._is_usable = False
