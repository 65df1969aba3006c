"""Finding pictures in folders, and their classes in the folders' names."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ogive.errors import InputError
from ogive.readers.examples import Labels, Skipped
from ogive.readers.pictures.collection import Collection
from ogive.readers.pictures.decoding import could_be_picture

TRAINING_NAMES = ("train", "training")
# In order of preference.
TEST_NAMES = ("test", "testing", "val", "valid", "validation", "dev", "eval")

# What systems leave in folders, besides names that start with a dot.
_CLUTTER = {"thumbs.db", "desktop.ini", "icon\r", "__macosx", "@eadir", "lost+found"}


def split_folder(folder: Path) -> tuple[Path, Path | None]:
    """The training and test parts of a folder that holds train/, or else the folder and None."""
    parts = {part.name.lower(): part for part in _subfolders(folder)}
    # A "train" without class folders is itself a class, perhaps beside "bus".
    labelled = [
        name for name in TRAINING_NAMES + TEST_NAMES if name in parts and _subfolders(parts[name])
    ]
    training = next((parts[name] for name in labelled if name in TRAINING_NAMES), None)
    test = next((parts[name] for name in labelled if name in TEST_NAMES), None)
    if training and (test or parts.keys() <= {*TRAINING_NAMES, *TEST_NAMES}):
        return training, test
    return folder, None


def find_labelled(folder: Path) -> Collection:
    """The pictures at any depth in each of a folder's class folders."""
    paths, classes, skipped, others = [], [], [], []
    for path in _files(folder):
        top, *below = path.parts[len(folder.parts) :]
        if not could_be_picture(path):
            others.append(path)
        elif below:
            paths.append(path)
            classes.append(_class_name(top))
        else:
            skipped.append(Skipped(str(path), "it is not in a class folder"))
    if not paths:
        raise InputError(
            f"{folder} has no class folders with pictures in them. "
            f"Give each class a folder, such as {folder / 'cats'} and {folder / 'dogs'}."
        )
    labels = Labels.from_text(classes)
    empty = [part for part in _subfolders(folder) if _class_name(part.name) not in labels.names]
    notices = [f"{part} holds no pictures, so it is not a class." for part in empty]
    return Collection(
        paths, [str(path) for path in paths], labels, skipped, notices + _ignored(others)
    )


def find_unlabelled(folder: Path) -> Collection:
    """The pictures at any depth in a folder."""
    paths: list[Path] = []
    others: list[Path] = []
    for path in _files(folder):
        (paths if could_be_picture(path) else others).append(path)
    if not paths:
        raise InputError(f"{folder} holds no pictures.")
    return Collection(paths, [str(path) for path in paths], notices=_ignored(others))


def _class_name(folder_name: str) -> str:
    """macOS spells accents differently from other systems, and old archives are not UTF-8."""
    return unicodedata.normalize("NFC", os.fsencode(folder_name).decode(errors="backslashreplace"))


def _ignored(paths: list[Path]) -> list[str]:
    counts = Counter(path.suffix.lower() or "without an ending" for path in paths)
    listed = ", ".join(f"{count:,} {suffix}" for suffix, count in counts.most_common())
    return [f"Files that are not pictures were ignored: {listed}."] if paths else []


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        shown = [e for e in entries if e.name[0] != "." and e.name.lower() not in _CLUTTER]
    return sorted(shown, key=lambda entry: entry.name)


def _subfolders(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in _entries(folder) if entry.is_dir()]


def _files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Follows links, except back up. A broken link counts as a file, so that it is reported."""
    real = folder.resolve()
    if any(ancestor.is_relative_to(real) for ancestor in above):
        return
    for entry in _entries(folder):
        path = folder / entry.name
        if entry.is_dir():
            yield from _files(path, (*above, real))
        elif entry.is_file() or not path.exists():
            yield path
