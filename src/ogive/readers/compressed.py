"""Opening a file of text that may be compressed, which its suffix tells."""

from collections.abc import Callable, Iterator
from compression import bz2, gzip, lzma, zlib, zstd
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ogive.errors import InputError

_OPENERS: dict[str, Callable[..., Any]] = {
    ".bz2": bz2.open,
    ".gz": gzip.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _OPENERS


@contextmanager
def opened(path: Path, mode: str, **text_options: str) -> Iterator[IO[Any]]:
    with _OPENERS.get(path.suffix.lower(), open)(path, mode, **text_options) as file:
        try:
            yield file
        except (EOFError, OSError, lzma.LZMAError, zlib.error, zstd.ZstdError) as error:
            raise InputError(f"{path} is damaged: {error}") from error
