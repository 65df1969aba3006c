"""Copying pictures into a folder per class. No file is ever moved or overwritten."""

import filecmp
import os
import re
import shutil
from collections.abc import Iterator
from itertools import count
from pathlib import Path

UNSURE = "unsure"


def sort_into(folder: Path, sources: list[str], class_names: list[str | None]) -> None:
    """Copy each source into its class's folder, or into unsure/ where the name is None.

    A name that is taken gets a number, as in "cat (2).jpg". Sorting the same pictures again
    adds nothing, so an interrupted run can be repeated.
    """
    subfolder_of = _subfolder_names(class_names)
    # Remembering each name's next number keeps many files called 1.jpg from taking square time.
    candidates: dict[Path, Iterator[Path]] = {}
    for source, class_name in zip(map(Path, sources), class_names, strict=True):
        wanted = Path(folder, subfolder_of[class_name], source.name)
        wanted.parent.mkdir(parents=True, exist_ok=True)
        if wanted.exists() and wanted.samefile(source):
            continue  # The folder lies among the inputs, and this is an earlier run's copy.
        for destination in candidates.setdefault(wanted, _numbered(wanted)):
            if _copy_unless_taken(source, destination):
                break


def _subfolder_names(class_names: list[str | None]) -> dict[str | None, str]:
    """Class names are the user's text, so they must not lead out of the folder or collide."""
    subfolder_of: dict[str | None, str] = {None: UNSURE}
    taken = {UNSURE}
    for name in sorted({name for name in class_names if name is not None}):
        safe = re.sub(r'[\x00-\x1f<>:"/\\|?*]|^\.|[. ]$', "_", name) or "_"
        while safe.casefold() in taken:
            safe += "_"
        taken.add(safe.casefold())
        subfolder_of[name] = safe
    return subfolder_of


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    for number in count(2):
        yield path.with_stem(f"{path.stem} ({number})")


def _copy_unless_taken(source: Path, destination: Path) -> bool:
    """Whether the destination now holds the source's bytes."""
    try:
        destination.touch(exist_ok=False)
    except FileExistsError:
        return destination.is_file() and filecmp.cmp(source, destination, shallow=False)
    try:
        shutil.copyfile(source, destination)
        times = source.stat()
        os.utime(destination, ns=(times.st_atime_ns, times.st_mtime_ns))
    except BaseException as error:
        destination.unlink()  # Half a picture must not pass for a whole one.
        if isinstance(error, OSError) and (error.filename2 or not error.filename):
            error.filename = destination  # The disk that is full is the destination's.
        raise
    return True
