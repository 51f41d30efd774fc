"""Links into the matrix. Each records what it promises, and the script opens just that."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote, urlencode

from conformance.report.conventions import Behaviour, Topic
from conformance.report.grid import Grid


class CaseSet(NamedTuple):
    title: str
    column: int
    rows: Sequence[int]


class Links:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.sets: list[CaseSet] = []
        self.claims: dict[int, dict[str, tuple[str, bool]]] = defaultdict(dict)
        """By a cell's place and a topic's title: what the page says there, and if that departs."""

    def to(self, **address: str | int) -> str:
        given = {key: value for key, value in address.items() if value != ""}
        return "#" + urlencode(given, quote_via=quote)

    def to_cases(self, title: str, column: int, rows: Sequence[int]) -> str:
        self.sets.append(CaseSet(title, column, rows))
        return self.to(set=len(self.sets))

    def to_example(self, topic: Topic, behaviour: Behaviour, column: int) -> str:
        results, row = self._grid.results, behaviour.example
        if not behaviour.is_refusal:
            place = row * self._grid.width + column
            self.claims[place][topic.title] = behaviour.text, behaviour.departs
        return self.to(case=results.cases[row].id, on=results.backends[column].label)
