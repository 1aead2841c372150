"""The report, as an object. docs/formats.md describes its fields."""

from __future__ import annotations

import html
import json
from typing import Any, Dict, Literal


class Fields(Dict[str, Any]):
    """An object of the JSON. Its fields are both keys and attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class Ratio(Fields):
    """After over before, with its 99% interval."""

    estimate: float
    low: float | None
    high: float | None


class Step(Fields):
    """One call."""

    before_ns: int
    after_ns: int
    ratio: Ratio


class Location(Fields):
    file: str | None
    line: int | None
    function: str | None
    text: str | None
    operator: str | None
    side: Literal["before", "after"]


class Finding(Fields):
    cause: str
    evidence: Literal["proven", "measured", "suspected"]
    summary: str
    details: list[str]
    next: str | None
    share: float | None
    kernel: str | None
    kernels: list[str]
    locations: list[Location]


def _typed(fields: dict[str, Any]) -> Fields:
    for name, kind in (("estimate", Ratio), ("before_ns", Step), ("cause", Finding), ("phase", Location)):
        if name in fields:
            return kind(fields)
    return Fields(fields)


class Result:
    """What `compare` found. It prints as the terminal report, shows as the page in a notebook, and is true if `ok`."""

    verdict: Literal["same", "faster", "slower", "different-work", "inconclusive"]
    work: Literal["same", "different", "unchecked"]
    work_summary: str
    ratio: Ratio
    step: Step
    findings: list[Finding]
    observations: list[Finding]
    unexplained: float | None
    notes: list[Fields]
    kernels: list[Fields]
    operators: list[Fields]
    before: Fields
    after: Fields
    span: Fields
    schema: int
    measure: str
    threshold: float
    more_runs: int | None

    def __init__(self, report: str, text: str, page: str) -> None:
        self.json: Fields = json.loads(report, object_hook=_typed)
        self.html = page
        self._text = text.rstrip("\n")
        vars(self).update(self.json)

    @property
    def ok(self) -> bool:
        """The work is the same, and the verdict is `same` or `faster`."""
        return self.work == "same" and self.verdict in ("same", "faster")

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        # Its links to its own parts would otherwise lead to the notebook's address.
        page = self.html.replace("<meta ", '<base href="about:srcdoc"><meta ', 1)
        return (
            f'<iframe title="cuwhy" sandbox="allow-scripts" srcdoc="{html.escape(page)}" '
            'style="width: 100%; height: 44em; border: 0; resize: vertical"></iframe>'
        )
