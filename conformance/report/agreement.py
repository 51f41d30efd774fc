"""How often each two backends give the same answer."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache

from conformance.reference.convention import Convention
from conformance.report.grid import Grid

_NOT_JUDGED, _UNEXPLAINED, _REFERENCE = -2, -1, 0


@dataclass(slots=True)
class Agreement:
    alike: int = 0
    compared: int = 0
    """The cases in which both were judged."""

    @property
    def percent(self) -> int:
        """Rounded so that 100 means all and 0 means none."""
        return max(100 * self.alike // self.compared, bool(self.alike))


def agreement(grid: Grid) -> list[list[Agreement]]:
    """Return a square table, with the reference before the backends.

    Two answers are the same if one convention reproduces both, or if their bits are equal.
    """
    answers, width = _answers(grid), grid.width
    table = [[Agreement() for _ in range(width + 1)] for _ in range(width + 1)]
    rows = Counter(zip(*[answers[column::width] for column in range(width)], strict=True))
    for row, count in rows.items():
        judged = [
            (n, answer) for n, answer in enumerate((_REFERENCE, *row)) if answer != _NOT_JUDGED
        ]
        for first, one in judged:
            for second, other in judged:
                table[first][second].compared += count
                table[first][second].alike += count * (one == other != _UNEXPLAINED)
    return table


def _answers(grid: Grid) -> list[int]:
    """Number the cells so that equal answers to a case have equal numbers."""
    plain = {"agree": _REFERENCE, "mismatch": _UNEXPLAINED}
    by_code = [plain.get(look.verdict, _NOT_JUDGED) for look in grid.looks] + [_NOT_JUDGED]
    answers = [by_code[code] for code in grid.codes]
    numbers: dict[Hashable, int] = {}

    @cache
    def beyond_geometry(convention: Convention) -> Convention:
        """Two rules for `same` may give equal pads, so the solved problem speaks for them."""
        return convention.without("same", "pads", "sizes", "stride", "dilation", "border")

    identical: dict[tuple[int, str], list[int]] = defaultdict(list)
    for place, cell in enumerate(grid.cells):
        if cell is not None and cell.convention is not None:
            answer = beyond_geometry(cell.convention), grid.solved.get(place)
            answers[place] = numbers.setdefault(answer, len(numbers) + 1)
        if cell is not None and cell.digest and answers[place] != _NOT_JUDGED:
            identical[place // grid.width, cell.digest].append(place)
    for places in identical.values():
        number = max(answers[place] for place in places)
        if number == _UNEXPLAINED:  # Any number will do that no other answer in this row has.
            number = _NOT_JUDGED - 1 - places[0] % grid.width
        for place in places:
            answers[place] = number
    return answers
