"""Confirmed defects of today's libraries, which `known_defects/` holds as data."""

from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from conformance.meaning import features
from conformance.meaning.instance import Instance
from conformance.meaning.problem import Problem
from conformance.results import model
from conformance.yamlio import read_yaml

_FOLDER = Path(__file__).with_name("known_defects")


class KnownDefect(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    library: str
    versions: str
    backends: list[str]
    verdicts: list[model.Verdict]
    when: list[dict[str, Any]]
    """Conditions on the problem, of which one must hold."""
    reason: str
    example: dict[str, Any]
    """A minimal case."""
    cpu: list[str] = []
    """Features that the processor must have, or with a leading `!` must lack."""
    facts: dict[str, str] = {}
    """Switches that the backend must report, such as `onednn: "on"`."""

    def affects(self, built_in: str | None, backend: model.BackendRecord) -> bool:
        if built_in not in self.backends:
            return False
        present = backend.facts.get("cpu", "").split()
        try:
            version = Version(backend.version)
        except InvalidVersion:
            return False
        return (
            SpecifierSet(self.versions).contains(version.base_version)
            and all((name.lstrip("!") in present) != name.startswith("!") for name in self.cpu)
            and self.facts.items() <= backend.facts.items()
        )

    def record(self) -> model.Defect:
        return model.Defect(
            id=self.id, library=self.library, versions=self.versions, reason=self.reason
        )


@cache
def known_defects() -> list[KnownDefect]:
    text_keys = {"id", "versions", "reason", "onednn"}
    documents = [read_yaml(path, text_keys) for path in sorted(_FOLDER.glob("*.yaml"))]
    entries = [entry for document in documents for entry in document["defects"]]
    defects = msgspec.convert(entries, list[KnownDefect])
    for defect in defects:
        for condition in defect.when:
            features.check(condition)
    return defects


def defects_of(built_in: str | None, backend: model.BackendRecord) -> list[KnownDefect]:
    """Return the defects of this backend in this version on this processor."""
    return (
        [defect for defect in known_defects() if defect.affects(built_in, backend)]
        if built_in
        else []
    )


def blame(
    defects: list[KnownDefect], cell: model.Cell, case: model.CaseRecord
) -> KnownDefect | None:
    """Put a failing cell down to the first defect that fits it, and return that defect."""
    defect = _match(defects, cell.verdict, case.layers[cell.layer], case.traits)
    if defect is not None:
        if cell.inconclusive:  # The defect is a better explanation than a chance fit.
            cell.forget_cause()
        cell.defect, cell.explanations, cell.inconclusive = defect.id, (), False
        cell.detail = f"{cell.detail} Known defect {defect.id}: {defect.reason}".strip()
    return defect


def covers_any_output(defects: list[KnownDefect], instance: Instance) -> bool:
    """Say whether a wrong output would be put down to a defect, whatever its cause."""
    problem, traits = instance.problem, features.traits_of(instance)
    return all(_match(defects, verdict, problem, traits) for verdict in ("differs", "mismatch"))


def _match(
    defects: list[KnownDefect], verdict: model.Verdict, problem: Problem, traits: tuple[str, ...]
) -> KnownDefect | None:
    facts = features.features_of(problem, traits)
    for defect in defects:
        if verdict in defect.verdicts and any(features.holds(when, facts) for when in defect.when):
            return defect
    return None
