"""Run the named benchmarks, or all of them, and print a Markdown table."""

import argparse
import subprocess
import sys

from benchmarks import convex, devices, networks, pictures, startup, statistics, streaming, tables

MODULES = convex, devices, statistics, networks, pictures, tables, streaming, startup
BENCHMARKS = {name: run for module in MODULES for name, run in module.BENCHMARKS.items()}


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def print_rows(name: str) -> None:
    for result in BENCHMARKS[name]():
        times = duration(result.seconds), result.peer, duration(result.peer_seconds)
        target = f"{result.target:.2g}x" if result.target else ""
        cells = result.problem, *times, f"{result.ratio:.1f}x", target, result.note
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    print("| problem | Ogive | fastest peer | its time | ratio | target | note |")
    print("|---|--:|---|--:|--:|--:|---|", flush=True)
    # A process each, since importing some peers pins every later thread and child to one core.
    for name in names:
        script = f"from benchmarks.__main__ import print_rows; print_rows({name!r})"
        subprocess.run([sys.executable, "-c", script], check=True)


if __name__ == "__main__":
    main()
