"""However a command ends, it ends with one clear message and its temporary files removed."""

import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NoReturn

import typer
from typer.core import TyperGroup

from ogive.cli.console import notify
from ogive.errors import InputError

# What `kill` sends, and a terminal as it closes.
_POLITE_KILLS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notify(record.getMessage())


@contextmanager
def _ending_cleanly() -> Iterator[None]:
    if sys.stdout is None:
        _fail("Error: Standard output is closed.")
    try:
        with _as_a_command():
            yield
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


class CleanlyEndingGroup(TyperGroup):
    """Reading the arguments can fail too, since it is what prints the help."""

    parse_args = _ending_cleanly()(TyperGroup.parse_args)
    invoke = _ending_cleanly()(TyperGroup.invoke)


@contextmanager
def _as_a_command() -> Iterator[None]:
    """Results are UTF-8, notices are shown, and a polite kill unwinds like Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    warnings.filterwarnings("ignore", module="PIL")  # on odd metadata, which harms nothing
    logging.getLogger("asyncio").disabled = True  # on the requests to Dask that Ctrl-C abandons
    logger, notices = logging.getLogger("ogive"), _Notices()
    logger.setLevel(logging.INFO)
    with ExitStack() as undo:
        logger.addHandler(notices)
        undo.callback(logger.removeHandler, notices)
        for kill in _POLITE_KILLS:
            if signal.getsignal(kill) == signal.SIG_DFL:  # `nohup` has chosen otherwise
                undo.callback(signal.signal, kill, signal.signal(kill, signal.default_int_handler))
        yield


def _fail(message: str, status: int = 1) -> NoReturn:
    notify(message)
    raise typer.Exit(status) from None


def _discard_output() -> None:
    """Keep Python from failing again when it flushes standard output at exit."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
