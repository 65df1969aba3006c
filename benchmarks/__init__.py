"""Ogive against its fastest peers. Run `python -m benchmarks`."""
