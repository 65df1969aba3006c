"""Standard errors, tests and intervals for the unpenalised fit, and Firth's method."""

from ogive.inference.analysis import summarize
from ogive.inference.sample import Sample
from ogive.inference.summary import Summary

__all__ = ["Sample", "Summary", "summarize"]
