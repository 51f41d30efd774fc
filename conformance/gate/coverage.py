"""How much of a run put a backend to the test, and what it left out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from textwrap import shorten
from typing import Self, get_args

from conformance.backends.declaration import Declaration, Feature, features_needed
from conformance.errors import FAILED, INCOMPLETE
from conformance.reference.dtypes import DTYPES
from conformance.reference.geometry import BORDERS
from conformance.reference.problem import MEMORY_ORDERS, OPS, Problem
from conformance.results.schema import JUDGED, BackendRecord, CaseRecord, Cell
from conformance.support.text import counted, first_few, listed
from conformance.worker import BEYOND_THE_SCOPE

Need = tuple[str, str | int]
"""A key of a declaration, and the value under it that a case needs."""

# A shard or a short search may by chance hold only declined cases of a declared dtype, say. In such
# a sample, the value counts as skipped only after this many declined cases.
_FEWEST_IN_A_SAMPLE = 10
_MOST_REASONS = 3
_TOO_WIDE = "the tolerance is so wide that a gross error would pass"
_NAMES: dict[Need, str] = {
    **{("features", name): name.replace("pads", "padding") for name in get_args(Feature)},
    **{("borders", name): f"the {name} border" for name in BORDERS},
    **{("dtypes", name): name for name in DTYPES},
    **{("memory", name): f"{name} memory" for name in MEMORY_ORDERS},
    **{("ops", name): name for name in OPS},
    **{("ranks", rank): f"{rank}-D" for rank in (1, 2, 3)},
    ("features", "border"): "borders",
    ("algorithm", "fft"): "an FFT",
    ("algorithm", "winograd"): "Winograd",
}


class Coverage:
    """Counts how many of one backend's cases were judged, and which features they covered.

    The backend's scope is the cases that have an output and that its declaration accepts.
    """

    def __init__(self, declaration: Declaration | None) -> None:
        self._declaration = declaration or Declaration()
        self.cells = self.judged = 0
        self._offered = 0
        """Cases with an output, except shipped ones of an op or rank that the backend lacks."""
        self._proving_nothing: list[str] = []
        """The user's own cases that prove nothing."""
        self.reasons: Counter[str] = Counter()
        """Why cases in the backend's scope were not judged."""
        self._in_scope = self._unjudged = self._refusals = 0
        self._needed: set[frozenset[Need]] = set()
        self._tested: set[frozenset[Need]] = set()
        self._declined: Counter[tuple[frozenset[Need], str]] = Counter()

    @classmethod
    def of(
        cls, backend: BackendRecord, column: Iterable[Cell], cases: Mapping[str, CaseRecord]
    ) -> Self:
        coverage = cls(backend.declaration)
        for cell in column:
            coverage.add(cell, cases[cell.case])
        return coverage

    def need_everything(self) -> None:
        """Report every untested feature, even one that no case needed.

        The fuzzer needs this, because it draws only cases within the backend's scope.
        """
        self._needed.add(frozenset(need for need in _NAMES if need[0] != "algorithm"))

    def add(self, cell: Cell, case: CaseRecord) -> None:
        self.cells += 1
        if not case.has_output:
            self._refusals += cell.verdict in JUDGED
            return
        declaration, first, needs = self._declaration, case.layers[0], _needs(case.layers)
        if declaration.algorithm != "direct":
            needs |= {("algorithm", declaration.arithmetic(p, None).algorithm) for p in case.layers}
        is_out_of_scope = cell.verdict == "unsupported" and (
            cell.detail in BEYOND_THE_SCOPE or any(map(declaration.declines, case.layers))
        )
        is_offered = first.op in declaration.ops and first.rank in declaration.ranks
        self._offered += is_offered or not (is_out_of_scope and case.shipped)
        self._in_scope += not is_out_of_scope
        self._needed.add(needs)
        if cell.is_judged(case):
            self.judged += 1
            self._tested.add(needs)
        elif not is_out_of_scope and (cell.verdict == "unsupported" or cell.proves_nothing):
            self.reasons[reason := _TOO_WIDE if cell.proves_nothing else cell.detail] += 1
            if not cell.baselined:
                self._unjudged += 1
                self._declined[needs, reason] += 1
                self._proving_nothing += [case.id] * (cell.proves_nothing and bool(case.file))

    @property
    def share(self) -> float:
        """The percentage of the cases with an output that were judged.

        If no selected case has an output, this is the percentage of all cells that were judged.
        """
        if not self._needed:
            return 100 * self._refusals / max(self.cells, 1)
        return 100 * self.judged / max(self._offered, 1)

    @property
    def untested(self) -> list[str]:
        """Name what some case needed and no judged case had."""
        if not self._needed:
            return ["any valid problem that has an output"]
        missing = set[Need]().union(*self._needed) - self._tested_needs
        if ("features", "pads") in missing:
            missing.discard(("features", "border"))
        if not missing.isdisjoint([("features", "pads"), ("features", "border")]):
            missing = {need for need in missing if need[0] != "borders"}
        if ("ops", "conv-transpose") in missing:
            missing.discard(("features", "output_padding"))
        names = [name for need, name in _NAMES.items() if need in missing]
        integers = [name for name in names if name in DTYPES and DTYPES[name].is_integer]
        tested = [DTYPES[str(value)] for key, value in self._tested_needs if key == "dtypes"]
        if len(integers) > 2 and not any(dtype.is_integer for dtype in tested):
            names[names.index(integers[0])] = "integers"
            names = [name for name in names if name not in integers]
        return names

    def commonest_reasons(self) -> str:
        return _commonest(self.reasons)

    def shortfalls(
        self, require: float | None, has_failed: bool, is_sample: bool
    ) -> Iterator[tuple[int, str]]:
        """If too little was judged, yield a status and a sentence to follow the backend's name."""
        if not self.share and not has_failed:
            why = self.commonest_reasons() or "every case is outside its scope, or has no output"
            yield INCOMPLETE, f"had no case judged: {why}."
        elif require is not None:
            if self.share < require:
                share = f"{self.share:.4g}% of the cases judged"
                yield FAILED, f"had {share}; {require:g}% are required."
        elif gap := self._mostly_unjudged() or self._declared_but_unjudged(is_sample):
            yield INCOMPLETE, f"{gap} To accept that, give --require or a baseline."
        elif ids := self._proving_nothing:
            cases = first_few(ids, len(ids))
            yield (
                INCOMPLETE,
                f"was not judged on {cases}: {_TOO_WIDE}. Use other numbers, or --require.",
            )

    def _mostly_unjudged(self) -> str | None:
        """Describe the gap if more than half of the backend's scope was not judged."""
        if 2 * self._unjudged <= self._in_scope:
            return None
        count = f"{self._unjudged:,} of the {counted(self._in_scope, 'case')}"
        return f"was not judged on {count} in its scope: {self.commonest_reasons()}."

    def _declared_but_unjudged(self, is_sample: bool) -> str | None:
        """Describe the declared values, such as a dtype, on which no case was judged."""
        tested, fewest = self._tested_needs, _FEWEST_IN_A_SAMPLE if is_sample else 1
        declined = Counter[Need]()
        for (needs, _), count in self._declined.items():
            declined.update(dict.fromkeys(filter(self._is_listed, needs - tested), count))
        skipped = {need for need, count in declined.items() if count >= fewest}
        names = [name for need, name in _NAMES.items() if need in skipped]
        reasons = Counter[str]()
        for (needs, reason), count in self._declined.items():
            reasons.update({reason: count} if needs & skipped else {})
        if not names:
            return None
        return f"declares {listed(names)}, but was judged on no such case: {_commonest(reasons)}."

    @property
    def _tested_needs(self) -> set[Need]:
        return set[Need]().union(*self._tested)

    def _is_listed(self, need: Need) -> bool:
        """Say whether the declaration lists this value.

        `features` does not count: a parameter in a signature is no promise to take every value.
        """
        key, value = need
        return key != "features" and value in (getattr(self._declaration, key) or ())


def _commonest(reasons: Counter[str]) -> str:
    words = (f"{shorten(reason, 200)} ({count:,})" for reason, count in reasons.most_common())
    return first_few(words, len(reasons), _MOST_REASONS)


@lru_cache(maxsize=8192)
def _needs(layers: tuple[Problem, ...]) -> frozenset[Need]:
    needs: set[Need] = set()
    for problem in layers:
        features = features_needed(problem)
        needs |= {("ops", problem.op), ("ranks", problem.rank), ("dtypes", problem.dtype)}
        needs |= {("memory", problem.memory), *[("features", name) for name in features]}
        needs |= {("borders", problem.border)} if "pads" in features else set()
    return frozenset(needs)
