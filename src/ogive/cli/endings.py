"""However a command ends, it ends with one clear message and its temporary files removed."""

import functools
import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Callable
from typing import Any, NoReturn

import typer

from ogive.cli.console import notify
from ogive.errors import InputError


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notify(record.getMessage())


def ending_cleanly(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        if sys.stdout is None:
            _fail("Error: Standard output is closed.")
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        warnings.filterwarnings("ignore", module="PIL")  # on odd metadata, which harms nothing
        logger, notices = logging.getLogger("ogive"), _Notices()
        logger.setLevel(logging.INFO)
        logger.addHandler(notices)
        # A polite kill unwinds like Ctrl-C.
        on_kill = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            command(**arguments)
            sys.stdout.flush()
        except InputError as error:
            _fail(f"Error: {error}")
        except BrokenPipeError:  # the reader, such as `head`, has all that it wants
            _discard_output()
            raise typer.Exit(141) from None
        except OSError as error:
            if error.filename is None:
                _discard_output()
            where = f"{error.filename}: " if error.filename else ""
            _fail(f"Error: {where}{error.strerror or error}")
        except MemoryError:
            _fail("Error: Out of memory. Try a smaller --size, --degree or --hidden, or less data.")
        except KeyboardInterrupt:
            _fail("Stopped. No file was left half written.", status=130)
        finally:
            signal.signal(signal.SIGTERM, on_kill)
            logger.removeHandler(notices)

    return run


def _fail(message: str, status: int = 1) -> NoReturn:
    notify(message)
    raise typer.Exit(status) from None


def _discard_output() -> None:
    """Keep Python from failing again when it flushes standard output at exit."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
