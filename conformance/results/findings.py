"""Group a backend's cells by cause, so that a thousand red cells read as one finding."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from conformance.meaning.convention import Cause
from conformance.meaning.problem import Problem
from conformance.results.model import Aspect, CaseRecord, Cell, Finding, Verdict
from conformance.results.patterns import Contrast

# A group joins one with more causes unless that one is smaller by more than this factor.
_MOST_LOPSIDED = 20


class _Key(NamedTuple):
    ok: bool
    kind: str
    causes: frozenset[Cause] = frozenset()


def findings_of(column: list[Cell], cases: Mapping[str, CaseRecord]) -> list[Finding]:
    """Return one backend's findings: failures first, and the largest first."""
    contrast = Contrast([cases[c.case] for c in column if c.is_right])
    findings = []
    for cells in _groups(column):
        named = [cell for cell in cells if not cell.inconclusive] or cells
        example = min(
            named,
            key=lambda cell: (
                -len(cell.causes),
                bool(cell.explanations),
                smallness(cases[cell.case].layers),
            ),
        )
        is_news = not example.ok and example.defect is None
        findings.append(
            Finding(
                backend=example.backend,
                environment=example.environment,
                verdict=example.verdict,
                causes=() if example.defect else example.causes,
                defect=example.defect,
                ok=example.ok,
                count=len(cells),
                example=example.case,
                detail=example.detail,
                shared=contrast.shared_by(_failing_layers(cells, cases)) if is_news else "",
            )
        )
    return sorted(findings, key=lambda finding: (finding.ok, -finding.count))


def _failing_layers(cells: list[Cell], cases: Mapping[str, CaseRecord]) -> list[CaseRecord]:
    """Return each cell's case, with a stack cut down to the layer that the verdict is about."""
    return [replace(case := cases[c.case], layers=(case.layers[c.layer],)) for c in cells]


def _groups(column: list[Cell]) -> list[list[Cell]]:
    groups: dict[_Key, list[Cell]] = defaultdict(list)
    for cell in column:
        if cell.defect:
            groups[_Key(cell.ok, cell.defect)].append(cell)
        elif cell.verdict == "differs":
            kind = "declared" if cell.declared else ""
            groups[_Key(cell.ok, kind, frozenset(cell.causes))].append(cell)
        elif cell.verdict != "agree":
            groups[_Key(cell.ok, kind_of(cell.verdict, cell.aspect, cell.detail))].append(cell)
    # One fault shows only some of its causes in some cases: a wrong border needs padding.
    for key in sorted((key for key in groups if not key.ok), key=lambda key: len(key.causes)):
        wider = [other for other in groups if other[:2] == key[:2] and key.causes < other.causes]
        host = max((groups[other] for other in wider), key=len, default=[])
        if _MOST_LOPSIDED * len(host) >= len(groups[key]):
            host += groups.pop(key)
    merged = sorted(groups.values(), key=len, reverse=True)
    for cells in merged[1:]:  # A case that is too small to tell belongs with those that can.
        host = next(other for other in merged if other and other[0].ok == cells[0].ok)
        if host is not cells and host[0].verdict in ("differs", "mismatch") and not host[0].defect:
            host += [cell for cell in cells if cell.inconclusive]
            cells[:] = [cell for cell in cells if not cell.inconclusive]
    return [cells for cells in merged if cells]


def kind_of(verdict: Verdict, aspect: Aspect, detail: str) -> str:
    """Return what cells without a cause must share to count as one failure."""
    if verdict == "mismatch":
        return f"mismatch in {aspect}"
    message = re.split(r"\. It last printed|\n", detail)[0]
    without_numbers = re.sub(r"[\[(].*?[\])]|\d+", "", message)
    return f"{verdict} {without_numbers[:80]}"


def smallness(layers: Sequence[Problem]) -> tuple[int, ...]:
    """Order cases so that the best example comes first."""
    size = math.prod(layers[0].input_shape) + layers[0].parameters
    return len(layers), layers[0].dtype != "float32", size
