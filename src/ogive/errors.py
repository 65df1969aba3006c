"""The errors that a user can put right."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Something is wrong with the user's data or request. The message says what, and where."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that comes with an optional extra, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f'This needs the {extra} extra. In Ogive\'s folder, run: pip install ".[{extra}]"'
        ) from error
