"""Where several conventions fit a cell, choose the one that the backend's other cells support."""

from collections import Counter

from msgspec.structs import replace

from conformance.reference.convention import Cause
from conformance.reference.geometry import Border
from conformance.results.schema import Cell, Explanation

# How many of the fits that were not chosen a cell's detail mentions.
_MOST_NAMED = 2


def break_ties(column: list[Cell]) -> list[Cell]:
    """Return one backend's cells, with each tie or inconclusive fit decided."""
    if not any(cell.explanations for cell in column):
        return column
    evidence = _Evidence(column)
    return [evidence.decide(cell) if cell.explanations else cell for cell in column]


class _Evidence:
    """Counts how many of one backend's cells show each set of causes."""

    def __init__(self, column: list[Cell]) -> None:
        self._certain: Counter[frozenset[Cause]] = Counter()
        """The cells that only one convention fits."""
        self._possible: Counter[frozenset[Cause]] = Counter()
        """The cells that several conventions fit."""
        self._doubtful: Counter[frozenset[Cause]] = Counter()
        """The cells whose fit could be chance."""
        self._borders: Counter[Border | None] = Counter()
        """The cells that each border fits."""
        self._sure_faults = sum(cell.is_wrong and not cell.inconclusive for cell in column)
        for cell in column:
            if cell.inconclusive:
                self._doubtful[frozenset(cell.explanations[0].causes)] += 1
            elif cell.explanations:
                self._possible.update(frozenset(fit.causes) for fit in cell.explanations)
            elif cell.verdict == "differs":
                self._certain[frozenset(cell.causes)] += 1
            self._borders.update({fit.border for fit in cell.fitting_conventions if fit.border})

    def decide(self, cell: Cell) -> Cell:
        """Choose the best-supported fit, or no cause if an inconclusive fit lacks support."""
        causes = max(cell.explanations, key=self._support).causes
        alike = [fit for fit in cell.explanations if fit.causes == causes]
        best = max(alike, key=lambda fit: self._borders[fit.convention.border])
        # A run of tiny cases has only doubtful cells. So a single cause also counts if it has at
        # least as many doubtful cells as the backend has sure faults.
        is_commonest = len(causes) == 1 and self._doubtful[frozenset(causes)] >= self._sure_faults
        is_supported = any(self._support(best)) or (is_commonest and not cell.needs_support)
        if cell.inconclusive and not is_supported:
            return _without_a_cause(cell)
        return _with_cause(cell, best)

    def _support(self, fit: Explanation) -> list[int]:
        """Count the certain cells that show at least these causes, and then the possible ones."""
        own = frozenset(fit.causes)
        return [
            sum(count for causes, count in counts.items() if own <= causes)
            for counts in (self._certain, self._possible)
        ]


def _without_a_cause(cell: Cell) -> Cell:
    if cell.needs_support:
        return cell.unexplained(cell.location)
    fit = f"The output would fit a backend that {cell.explanations[0].detail}"
    return cell.unexplained(f"{cell.location} {fit}, but that may be chance.".strip())


def _with_cause(cell: Cell, chosen: Explanation) -> Cell:
    explained = cell.explained_by(chosen)
    others = [fit for fit in cell.explanations if fit is not chosen][:_MOST_NAMED]
    if not others:
        return explained
    named = "; or ".join(f"{' + '.join(fit.causes)} (it {fit.detail})" for fit in others)
    return replace(
        explained, detail=f"{explained.detail} This case fits another cause as well: {named}."
    )
