"""Writing a file so that a failure leaves what was there before."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ogive.errors import InputError


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """A temporary path to write to, which takes the place of `path` once it is whole."""
    path = Path(path).expanduser()
    destination = path.resolve()
    try:
        if _is_stream(path):
            yield path
            return
        with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".ogive-") as folder:
            temporary = Path(folder, destination.name)
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            if destination.exists():
                temporary.chmod(destination.stat().st_mode)
            temporary.replace(destination)
    except OSError as error:
        if error.filename and ".ogive-" not in str(error.filename):
            raise
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def check_writable(path: Path | None, inputs: Iterable[Path | None]) -> None:
    """Refuse an output that would fail or destroy an input, before any long work is done."""
    if path is None:
        return
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    for source in filter(None, inputs):
        if _destroys(path, source):
            raise InputError(f"Writing {path} would destroy a file of this run. Name another.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    is_locked = path.exists() and not os.access(path, os.W_OK)
    if is_locked or not (_is_stream(path) or os.access(path.parent, os.W_OK)):
        raise InputError(f"Cannot write {path}: it is read-only, or its folder is.")


def _is_stream(path: Path) -> bool:
    """A pipe or a device, which is written to and must not be replaced."""
    return path.exists() and not path.is_file()


def _destroys(path: Path, source: Path) -> bool:
    if not (path.exists() and source.exists()):
        return path.resolve() == source.resolve()
    if source.is_dir():  # whose pictures and Parquet files are input, unlike our earlier output
        is_inside = path.resolve().is_relative_to(source.resolve())
        return is_inside and path.suffix not in {".csv", ".tsv", ".html", ".ogive"}
    return path.samefile(source)
