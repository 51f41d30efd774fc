"""Confirmed defects of today's libraries, which `known_defects/` holds as data.

A defect excuses a call only if the problem meets its condition, the call fails in its way, and one
of its own examples fails in that way in the same environment.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from conformance.backends.messages import Outcome
from conformance.casefile.builder import build_case
from conformance.casefile.case import Case
from conformance.casefile.data import operands_of
from conformance.casefile.tensors import TensorReader
from conformance.diagnosis.search import Claims
from conformance.gate.symptoms import shows
from conformance.meaning import features
from conformance.meaning.instance import Instance
from conformance.results import model
from conformance.yamlio import read_yaml

_FOLDER = Path(__file__).with_name("known_defects")
# A read of stray memory can happen to give the right value.
_ATTEMPTS = 4


class KnownDefect(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    library: str
    versions: str
    """Those in which it has been seen. Only its examples decide where it applies."""
    backends: list[str]
    """The first one has the switches with which it has been seen."""
    when: list[dict[str, Any]]
    """Conditions on the problem, of which one must hold."""
    symptoms: list[str]
    """The ways in which it fails: `crash`, `timeout`, or names from `symptoms.py`."""
    reason: str
    examples: list[dict[str, Any]]
    """Minimal cases. There are several where processors differ in which of them fail."""
    raises: str | None = None
    """A pattern for the error that it may cause."""
    needs: str = ""
    """What the processor must have, in words, where the defect depends on that."""

    def explains(self, instance: Instance, outcome: Outcome, claims: Claims) -> bool:
        """Say whether a call that has failed is inside the condition, and fails in this way."""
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
        layers = [case.layers[0] for case in self.cases()]
        for attempt in range(_ATTEMPTS):
            yield from (Instance(layer.problem, operands_of(layer, attempt)) for layer in layers)

    def blame(self, cell: model.Cell) -> None:
        # The defect is a better explanation than a chance fit, or than a likeness to noise.
        if cell.inconclusive or (cell.convention and cell.convention.algorithm != "direct"):
            cell.forget_cause()
            cell.detail = cell.location
        cell.defect, cell.explanations, cell.inconclusive = self.id, (), False
        cell.detail = f"{cell.detail} Known defect {self.id}: {self.reason}".strip()

    def record(self) -> model.Defect:
        return model.Defect(
            id=self.id, library=self.library, versions=self.versions, reason=self.reason
        )


@cache
def known_defects() -> dict[str, KnownDefect]:
    text_keys = {"id", "versions", "reason"}
    documents = [read_yaml(path, text_keys) for path in sorted(_FOLDER.glob("*.yaml"))]
    entries = [entry for document in documents for entry in document["defects"]]
    return {defect.id: defect for defect in msgspec.convert(entries, list[KnownDefect])}


def defects_like(
    built_in: str | None, instance: Instance, outcome: Outcome, claims: Claims
) -> list[str]:
    """Return the backend's known defects that would explain a call that has failed."""
    return [
        defect.id
        for defect in (known_defects().values() if built_in else ())
        if any(backend.partition(",")[0] == built_in for backend in defect.backends)
        and defect.explains(instance, outcome, claims)
    ]
