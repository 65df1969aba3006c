"""The `ogive` command."""

import io
import sys


def main() -> None:
    sys.stderr = sys.stderr or io.StringIO()  # None where it is closed
    try:
        from ogive.cli.application import app  # here, so that an early Ctrl-C is caught too

        app(prog_name="ogive")
    except KeyboardInterrupt:
        sys.exit(130)
