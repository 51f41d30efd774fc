"""Tell a real cause from a convention that fits a few outputs of an unexplained fault by chance.

On an output of two columns, some padding and dilation fit almost any error. And memory that was
never written can hold the previous case's output, which can look exactly like another border.
"""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from conformance.analysis.patterns import PatternFinder
from conformance.judge.diagnosis.wording import describe
from conformance.reference.convention import Cause
from conformance.results.schema import CaseRecord, Cell, Explanation

CellWithCase = tuple[Cell, CaseRecord]

# A cause is doubted only beside this many unexplained failures, and only if it has fewer cells
# than `_MINORITY` times their number.
_FEWEST_UNEXPLAINED = 20
_MINORITY = 1 / 4
# An output with a spatial side shorter than this is small enough to fit by chance.
_SHORTEST_RELIABLE_SIDE = 3


def failing_layer(cell: Cell, case: CaseRecord) -> CaseRecord:
    """Return the case, with a stack cut down to the layer that the verdict is about."""
    return case if len(case.layers) == 1 else replace(case, layers=(case.layers[cell.layer],))


def chance_fits(column: Sequence[CellWithCase]) -> set[tuple[Cause, ...]]:
    """Return the causes that fit only a few cases, among many like them that nothing explains."""
    unexplained: list[CaseRecord] = []
    explained: dict[tuple[Cause, ...], list[CaseRecord]] = defaultdict(list)
    for cell, case in column:
        if cell.is_wrong and not (cell.defect or cell.inconclusive or cell.has_fault_cause):
            group = explained[cell.causes] if cell.causes else unexplained
            group.append(failing_layer(cell, case))
    few = [
        causes for causes, cases in explained.items() if len(cases) < _MINORITY * len(unexplained)
    ]
    if len(unexplained) < _FEWEST_UNEXPLAINED or not few:
        return set()
    region = PatternFinder([case for cell, case in column if cell.is_right]).pattern_of(unexplained)
    doubted = {
        causes
        for causes in few
        if region.covers(explained[causes]).mean() > 1 / 2
        and not _stands_apart(explained[causes], unexplained)
    }
    # A fault with several causes shows only some of them in some cases, so subsets are real too.
    real = [set(causes) for causes in explained.keys() - doubted]
    return {causes for causes in doubted if not any(set(causes) <= other for other in real)}


def _stands_apart(cases: list[CaseRecord], unexplained: list[CaseRecord]) -> bool:
    """Say whether one rule separates these cases from the unexplained ones, as for a real fault.

    Only the cases whose outputs are too large to fit by chance are used.
    """
    large = [c for c in cases if min(c.layers[0].output_shape[2:]) >= _SHORTEST_RELIABLE_SIDE]
    pattern = PatternFinder(unexplained).pattern_of(large)
    return len(pattern.rules) == 1 and 4 * pattern.covers(unexplained).sum() < len(large)


def marked_as_chance(cell: Cell, case: CaseRecord, doubted: set[tuple[Cause, ...]]) -> Cell:
    """Return the cell as inconclusive if its causes are among the doubted ones."""
    if cell.causes not in doubted or cell.convention is None or cell.declared or cell.defect:
        return cell
    own = Explanation(
        causes=cell.causes,
        detail=describe(cell.convention, case.layers[cell.layer]),
        convention=cell.convention,
        flip=cell.flip,
        dropped=cell.dropped,
        shape_rule=cell.shape_rule,
    )
    return replace(
        cell,
        explanations=cell.explanations or (own,),
        inconclusive=True,
        location=cell.location or "The output is wrong.",
    )
