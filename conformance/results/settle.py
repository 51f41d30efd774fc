"""Choose between rival explanations by what a backend's other cases support."""

from collections import Counter

from conformance.meaning.convention import Cause
from conformance.meaning.geometry import Border
from conformance.results.model import Cell, Explanation


def settle(column: list[Cell]) -> None:
    """Decide the ambiguous cells of one backend. Deciding again, as after a merge, is safe."""
    ambiguous = [cell for cell in column if cell.explanations]
    if not ambiguous:
        return
    certain: Counter[frozenset[Cause]] = Counter()
    possible: Counter[frozenset[Cause]] = Counter()
    doubtful: Counter[frozenset[Cause]] = Counter()
    borders: Counter[Border | None] = Counter()
    sure_faults = 0
    for cell in column:
        if cell.explanations and not cell.inconclusive:
            possible.update(frozenset(rival.causes) for rival in cell.explanations)
        elif cell.verdict == "differs" and not cell.explanations:
            certain[frozenset(cell.causes)] += 1
        borders.update({fit.border for fit in cell.fitting_conventions if fit.border})
        sure_faults += cell.is_wrong and not cell.inconclusive
        if cell.inconclusive:
            doubtful[frozenset(cell.explanations[0].causes)] += 1

    def support(rival: Explanation) -> tuple[int, int]:
        """Count the cases that show at least these causes, first those that show nothing else."""
        own = frozenset(rival.causes)
        first, second = (
            sum(n for c, n in counts.items() if own <= c) for counts in (certain, possible)
        )
        return first, second

    for cell in ambiguous:
        causes = max(cell.explanations, key=support).causes
        alike = [rival for rival in cell.explanations if rival.causes == causes]
        best = max(alike, key=lambda rival: borders[rival.convention.border])
        prevails = len(best.causes) == 1 and doubtful[frozenset(best.causes)] >= sure_faults
        prevails &= not cell.needs_support
        is_credible = not cell.inconclusive or any(support(best)) or prevails
        _choose(cell, best if is_credible else None)


def _choose(cell: Cell, chosen: Explanation | None) -> None:
    if chosen is None:
        cell.forget_cause()
        fit = f"It would fit a backend that {cell.explanations[0].detail}, but that may be chance."
        cell.detail = f"{cell.location} {fit * (not cell.needs_support)}".strip()
        return
    cell.adopt(chosen)
    if rivals := [rival for rival in cell.explanations if rival is not chosen]:
        named = "; or ".join(f"{' + '.join(r.causes)}: it {r.detail}" for r in rivals[:2])
        cell.detail += f" This case cannot tell that from {named}."
