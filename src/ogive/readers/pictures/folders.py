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
from ogive.readers.pictures.parts import TEST_NAMES, TRAINING_NAMES, words_of

# What systems leave in folders, besides names that start with a dot.
_CLUTTER = {"thumbs.db", "desktop.ini", "icon\r", "__macosx", "@eadir", "lost+found"}


def split_folder(folder: Path) -> tuple[Path, Path | None]:
    """The training and test parts of a folder that holds train/, or else the folder and None."""
    if _subfolders(folder) == [folder / folder.name]:
        folder = unwrapped(folder)
    parts = _subfolders(folder)
    training, test = _part(parts, TRAINING_NAMES), _part(parts, TEST_NAMES)
    training = training and unwrapped(training)
    if training and test and not _share_a_class(training, test):  # It may hold just one class.
        test = unwrapped(test)
    # Classes such as train_station and test_tube can hold folders too, but not the same ones.
    if training and (all(map(_is_named_as_a_part, parts)) or _share_a_class(training, test)):
        return training, test
    return folder, None


def _part(folders: list[Path], names: tuple[str, ...]) -> Path | None:
    """A "train" without class folders is itself a class, perhaps beside "bus"."""
    plainest_first = sorted(folders, key=lambda folder: len(folder.name))
    named = (part for name in names for part in plainest_first if name in words_of(part.name))
    return next(filter(_subfolders, named), None)


def _share_a_class(training: Path, test: Path | None) -> bool:
    classes = {folder.name.lower() for folder in _subfolders(training)}
    return test is not None and any(each.name.lower() in classes for each in _subfolders(test))


def _is_named_as_a_part(folder: Path) -> bool:
    return not words_of(folder.name).isdisjoint(TRAINING_NAMES + TEST_NAMES)


def _is_a_bare_split(classes: list[str]) -> bool:
    """A class may be called "train", but hardly beside one called "test" or "test1"."""
    names = {name.lower().rstrip("0123456789") for name in classes}
    return not names.isdisjoint(TRAINING_NAMES) and not names.isdisjoint(TEST_NAMES)


def unwrapped(folder: Path) -> Path:
    """Without the folders that hold only one other, as unpacking often leaves, down to a choice."""
    inner = folder
    while len(below := _subfolders(inner)) == 1 and not below[0].is_symlink():
        inner = below[0]
    return inner if len(below) > 1 else folder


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
    if _is_a_bare_split(labels.names):
        raise InputError(
            f"The folders in {folder} are a split, not classes. Name the training folder itself, "
            "with a folder for each class inside it."
        )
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
