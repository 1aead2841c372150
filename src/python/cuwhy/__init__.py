"""Tells whether two callables do the same work on a GPU, which is faster, and why."""

from ._compare import compare
from ._engine import Error
from ._result import Fields, Finding, Location, Ratio, Result, Step

__all__ = ["Error", "Fields", "Finding", "Location", "Ratio", "Result", "Step", "compare"]
