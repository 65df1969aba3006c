"""`ogive demo`."""

import shlex
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Argument

from ogive.cli.console import say, showing_progress
from ogive.errors import InputError

NEXT_STEPS = """
Now with your own data:
  ogive train photos/ -o model.ogive              # a folder of pictures for each class
  ogive train customers.csv --target Churn        # or a table, and the column to predict
  ogive predict model.ogive new-photos/

To keep these digits and play with them: ogive demo digits/"""


def demo(
    folder: Annotated[
        Path | None, Argument(metavar="[FOLDER]", help="A new folder to keep the pictures in.")
    ] = None,
) -> None:
    """Learn to read handwritten digits, with no download."""
    from ogive.cli.results import show_training
    from ogive.workflow.training import train

    if folder is not None and folder.exists():
        raise InputError(f"{folder} exists already. Name a new folder.")
    say(
        "Training on scikit-learn's handwritten digits, saved as PNG files in a folder per digit.\n"
    )
    with tempfile.TemporaryDirectory(prefix="ogive-") as scratch, showing_progress() as progress:
        digits = folder or Path(scratch)
        _save_digits(digits)
        model = train(digits, features="pixels", size=8, progress=progress)
    show_training(model.results)
    if folder is None:
        say(NEXT_STEPS)
        return
    name = shlex.quote(str(folder))
    say(
        f"\nTry next:\n  ogive train {name} --size 8 --hidden 64 -o digits.ogive --report page.html"
    )
    say(f"  ogive predict digits.ogive {name}/7")


def _save_digits(folder: Path) -> None:
    from PIL import Image
    from sklearn.datasets import load_digits

    digits = load_digits()
    for number, (ink, digit) in enumerate(zip(digits.images, digits.target, strict=True)):
        path = folder / str(digit) / f"{number:04}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray((255 - ink * 255 / 16).astype("uint8")).save(path)
