"""Confirmed defects of today's libraries, which `known_defects/` holds as data.

A defect excuses a failed call only if three things hold. The problem meets the defect's condition,
the call shows one of its symptoms, and one of its examples shows a symptom in the same environment.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from conformance.analysis.symptoms import shows
from conformance.backends.messages import Outcome
from conformance.cases.builder import build_case
from conformance.cases.case import Case
from conformance.cases.data import operands_of
from conformance.cases.tensors import TensorReader
from conformance.judge.claims import Claims
from conformance.reference import features
from conformance.reference.instance import Instance
from conformance.results.schema import Cell, Defect
from conformance.support.yamlio import read_yaml

_NOTE = "Known defect "

_FOLDER = Path(__file__).with_name("known_defects")
# Each example runs up to this many times, since stray memory can happen to hold the right value.
_ATTEMPTS = 4


class KnownDefect(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One entry of a file in `known_defects/`."""

    id: str
    library: str
    versions: str
    """The versions in which the defect was seen. Its examples, not these, decide if it applies."""
    backends: list[str]
    """The affected backends. The first has the switches with which the defect was seen."""
    when: list[dict[str, Any]]
    """Conditions on the problem, of which one must hold."""
    symptoms: list[str]
    """The ways in which a call fails: `crash`, `timeout`, or names from `symptoms.py`."""
    reason: str
    examples: list[dict[str, Any]]
    """Minimal cases. There are several where processors differ in which of them fail."""
    raises: str | None = None
    """A regular expression for the message of an error that the defect may cause."""
    needs: str = ""
    """What the processor must have, in words, where the defect depends on that."""

    def explains(self, instance: Instance, outcome: Outcome, claims: Claims) -> bool:
        """Say whether a failed call meets the defect's condition, and fails as the defect does."""
        problem = instance.problem
        traits = features.traits_of(instance) if problem.is_valid else ()
        facts = features.features_of(problem, traits)
        if not any(features.holds(condition, facts) for condition in self.when):
            return False
        if outcome.failure == "error":
            return bool(self.raises and re.search(self.raises, outcome.reply.reason))
        return any(shows(name, instance, outcome, claims) for name in self.symptoms)

    def cases(self) -> list[Case]:
        reader = TensorReader(_FOLDER)
        return [build_case({"id": self.id, **example}, reader) for example in self.examples]

    def instances(self) -> Iterator[Instance]:
        """Yield every example once for each attempt. Generated numbers differ between attempts."""
        layers = [case.layers[0] for case in self.cases()]
        for attempt in range(_ATTEMPTS):
            yield from (Instance(layer.problem, operands_of(layer, attempt)) for layer in layers)

    def record(self) -> Defect:
        return Defect(id=self.id, library=self.library, versions=self.versions, reason=self.reason)


@cache
def known_defects() -> dict[str, KnownDefect]:
    """Return every shipped defect by its id."""
    text_keys = {"id", "versions", "reason"}
    documents = [read_yaml(path, text_keys) for path in sorted(_FOLDER.glob("*.yaml"))]
    entries = [entry for document in documents for entry in document["defects"]]
    return {defect.id: defect for defect in msgspec.convert(entries, list[KnownDefect])}


def with_defect_named(cell: Cell) -> Cell:
    """Add a cell's known defect to its detail.

    A cause that the defect only resembles, an inconclusive fit or a transform's noise, is removed.
    """
    if (defect := cell.defect) is None or _NOTE in cell.detail:
        return cell
    is_like_noise = cell.convention is not None and cell.convention.algorithm != "direct"
    if cell.inconclusive or is_like_noise:
        cell = cell.unexplained(cell.location)
    note = f"{_NOTE}{defect}: {known_defects()[defect].reason}"
    detail = f"{cell.detail} {note}".strip()
    return replace(cell, detail=detail, explanations=(), inconclusive=False)
