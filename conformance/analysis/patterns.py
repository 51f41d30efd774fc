"""Say what a group of failing cases has in common that the passing ones lack.

A clause is one fact about a feature, a rule is a few clauses that all hold, and a pattern is a few
rules. A rule admits the passing cases for which it holds, so a good rule admits few.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from conformance.reference.dtypes import Array
from conformance.reference.features import features_of
from conformance.results.schema import CaseRecord
from conformance.support.text import counted

_MOST_CLAUSES = 3
_MOST_COMPARED = 5000
_FEWEST_FOR_A_PATTERN = 3
_MOST_RULES = 3
_FEWEST_FOR_A_RULE = 8
_MOST_THRESHOLDS = 16
# Several rules replace a single one only if they admit this many times fewer passing cases.
_CLEARER = 3
# Vector and tile widths. A fault may depend on whether a size is a multiple of one.
_BLOCKS = (2, 4, 8, 16, 32, 64)
# Cases that a rule gets wrong matter little once they are this few for each failing case.
_NEGLIGIBLE = 0.15
_PARAMETERS = (
    "op", "rank", "dtype", "memory", "border", "padding", "bias", "kernel", "stride", "dilation",
    "pad", "depthwise", "groups", "batch", "in_channels", "out_channels",
)  # fmt: skip
# The features that are tested for being a multiple of a block.
_BLOCKED = (
    "in_per_group",
    "out_per_group",
    "out_channels",
    "out_width",
    "out_height",
    "out_pixels",
    "batch",
    "terms",
    "kernel_width",
    "kernel_height",
)
_NOUNS = {
    "kernel": "the kernel's longest side",
    "pad": "the widest pad",
    "groups": "the number of groups",
    "in_channels": "the number of input channels",
    "out_channels": "the number of output channels",
    "in_per_group": "the number of input channels per group",
    "out_per_group": "the number of output channels per group",
    "images_in_pad": "the number of times that the image fits in a pad",
    "leftover": "the remainder that the stride leaves",
    "taps": "the kernel's area",
    "span_area": "the dilated kernel's area",
    "terms": "the length of a sum",
    "pixels": "the input's area",
    "out_pixels": "the output's area",
    "memory": "the memory order",
    "before_depth": "the front pad",
    "after_depth": "the back pad",
    "before_height": "the top pad",
    "after_height": "the bottom pad",
    "before_width": "the left pad",
    "after_width": "the right pad",
}
# The words for each boolean feature: where it is false, and where it is true.
_FLAGS = {
    "valid": ("the problem is invalid", "the problem is valid"),
    "integer": ("the dtype is floating-point", "the dtype is an integer"),
    "bias": ("there is no bias", "there is a bias"),
    "depthwise": ("it is not depthwise", "it is depthwise"),
    "square_kernel": ("the kernel is not square", "the kernel is square"),
    "even_kernel": ("the kernel is odd", "the kernel has an even side"),
    "equal_strides": ("the strides differ", "the strides are equal"),
    "equal_dilations": ("the dilations differ", "the dilations are equal"),
    "uneven_pads": ("the pads are symmetric", "the pads are asymmetric"),
    "pad_past_span": ("every pad is narrower than the kernel", "a pad is as wide as the kernel"),
    "pad_past_size": ("every pad is narrower than the image", "a pad is as wide as the image"),
    "span_past_size": ("the kernel fits in the image", "the kernel is larger than the image"),
    "remainder": ("the stride leaves no remainder", "the stride leaves a remainder"),
    "stride_past_span": ("the windows touch", "the stride exceeds the kernel's span"),
    "non_finite": ("all numbers are finite", "some number is NaN or Inf"),
    "past_float32": ("the numbers fit float32", "a number is beyond float32's range"),
    "reads_no_column": ("some column is read", "every window lies in the padding"),
    "inexact": ("the sums are exact", "the sums must be rounded"),
    "fractions": ("the data are whole numbers", "the data have fractions"),
    "non_finite_input": ("the input is finite", "the input holds NaN or Inf"),
    "non_finite_weights": ("the weights are finite", "a weight is NaN or Inf"),
    "nan_weights": ("no weight is NaN", "a weight is NaN"),
    "tiny_weights": ("no weight is tiny", "a weight is below 2.2e-16"),
}
_PLAINER = {
    "the border is none": "there is no padding",
    "the border is not none": "there is padding",
}


Table = dict[str, Array]
"""Each feature's values, over some cases."""


class Clause(NamedTuple):
    """One fact about a feature, in words and as a test of the feature's values."""

    words: str
    feature: str
    test: Callable[[Array], Array]


Rule = tuple[Clause, ...]
"""Facts that all hold."""


class Pattern(NamedTuple):
    """Where a group of cases fails: wherever one of the rules holds, and in `others` more cases."""

    rules: tuple[Rule, ...] = ()
    others: int = 0

    def __str__(self) -> str:
        places = [" and ".join(clause.words for clause in rule) for rule in self.rules]
        where = f"where {', or where '.join(places)}" if places else ""
        if self.others:
            return f"{where}, and in {counted(self.others, 'other case')}"
        return where and f"only {where}"

    def covers(self, cases: list[CaseRecord]) -> Array:
        """Say for each case whether some rule holds. A pattern without rules covers every case."""
        if not (self.rules and cases):
            return np.ones(len(cases), bool)
        table = _table(cases)
        return np.asarray(np.any([_holds(rule, table) for rule in self.rules], axis=0))


class PatternFinder:
    """Finds what sets failing cases apart from some other cases, usually the passing ones."""

    def __init__(self, passing: list[CaseRecord]) -> None:
        self._passing = passing

    def pattern_of(self, failing: list[CaseRecord]) -> Pattern:
        """Return rules that hold for the failing cases, and for few of the other cases."""
        if not self._passing or len(failing) < _FEWEST_FOR_A_PATTERN:
            return Pattern()
        table, passing = _table(_sample(failing)), self._passing_table
        rules = [rule for rule in [_shared_rule(table, passing)] if rule]
        admitted = _admitted(rules, passing) if rules else _size(passing)
        # The cases may be those of two faults, which have nothing in common.
        if admitted > min(_size(table), _size(passing) / 2):
            parts = _several_rules(table, passing)
            if parts and _CLEARER * _admitted(parts, passing) < admitted:
                rules = parts
        pattern = Pattern(tuple(rules))
        return pattern._replace(others=int(np.count_nonzero(~pattern.covers(failing))))

    @cached_property
    def _passing_table(self) -> Table:
        return _table(_sample(self._passing))


def _sample(cases: list[CaseRecord]) -> list[CaseRecord]:
    return cases[:: -(-len(cases) // _MOST_COMPARED)]


def _table(cases: list[CaseRecord]) -> Table:
    rows = [_features(case.layers[-1], case.traits) for case in cases]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


_features = lru_cache(maxsize=_MOST_COMPARED)(features_of)


def _size(table: Table) -> int:
    return len(table["op"])


def _part(table: Table, rows: Array) -> Table:
    return {name: values[rows] for name, values in table.items()}


def _holds(rule: Rule, table: Table) -> Array:
    return np.asarray(np.all([clause.test(table[clause.feature]) for clause in rule], axis=0))


def _admitted(rules: list[Rule], passing: Table) -> int:
    """Count the passing cases for which some rule holds."""
    return int(np.any([_holds(rule, passing) for rule in rules], axis=0).sum())


def _several_rules(failing: Table, passing: Table) -> list[Rule]:
    """Cover nearly all the failing cases with a few rules, the widest first, or return none."""
    rules: list[Rule] = []
    most_left = _NEGLIGIBLE * _size(failing)
    while _size(failing) >= _FEWEST_FOR_A_PATTERN and len(rules) < _MOST_RULES:
        rule = _shared_rule(failing, passing)
        if not rule or _admitted([rule], passing) > _NEGLIGIBLE * _size(failing):
            cluster = _part(failing, _densest_cluster(failing, passing))
            if not (rule := _shared_rule(cluster, passing)) or _size(cluster) < _FEWEST_FOR_A_RULE:
                break
            if _admitted([rule], passing) > _size(cluster):
                break
        rules.append(rule)
        failing = _part(failing, ~_holds(rule, failing))
    return rules if _size(failing) <= most_left else []


def _densest_cluster(failing: Table, passing: Table) -> Array:
    """Return a mask of the failing cases in a region that has many of them and few passing ones.

    Each step takes the fact with the best information gain, as in Quinlan's FOIL.
    """
    tests = [
        (name, clause.test)
        for name, values in failing.items()
        for subset in _subsets(values)
        for clause in _clauses(name, subset, passing[name])
    ]
    hits, misses = (np.array([test(t[name]) for name, test in tests]) for t in (failing, passing))
    inside, admitted = np.ones(_size(failing), bool), np.ones(_size(passing), bool)
    for _ in range(_MOST_CLAUSES):
        kept, let_in = (hits & inside).sum(1), (misses & admitted).sum(1)
        before = inside.sum() / (inside.sum() + admitted.sum())
        gains = kept * np.log(np.maximum(kept, 1) / np.maximum(kept + let_in, 1) / before)
        if gains.max() <= 0 or admitted.sum() <= _NEGLIGIBLE * inside.sum():
            break
        inside, admitted = inside & hits[gains.argmax()], admitted & misses[gains.argmax()]
    return inside


def _subsets(values: Array) -> Iterator[Array]:
    """Yield sets of a feature's values: single ones, ranges, and multiples or non-multiples."""
    distinct = np.unique(values)
    for value in distinct[:: -(-len(distinct) // _MOST_THRESHOLDS)]:
        yield np.array([value])
        if values.dtype.kind == "i":
            yield from (distinct[distinct >= value], distinct[distinct <= value])
    for block in _BLOCKS if values.dtype.kind == "i" else ():
        yield from (
            part for rest in (0, 1) if (part := distinct[(distinct % block > 0) == rest]).size
        )


def _shared_rule(failing: Table, passing: Table) -> Rule:
    """Return a rule that holds for every failing case and admits few passing ones.

    A rule on the parameters of a call is preferred. Derived features are used only where they do
    better.
    """
    count, attempts = _size(failing), []
    for names in _PARAMETERS, failing:
        clauses = [c for name in names for c in _clauses(name, failing[name], passing[name])]
        attempts.append(_narrow_down([(c, c.test(passing[c.feature])) for c in clauses], count))
    chosen, _ = min(attempts, key=lambda attempt: max(attempt[1], _NEGLIGIBLE * count))
    return tuple(chosen)


def _narrow_down(clauses: list[tuple[Clause, Array]], failing: int) -> tuple[list[Clause], int]:
    """Greedily pick the clauses that rule out the most passing cases.

    Each clause comes with a mask of the passing cases that it admits. Return the chosen clauses,
    and the number of passing cases that they still admit.
    """
    left = np.ones(len(clauses[0][1]), bool)
    chosen: list[Clause] = []
    while left.sum() > _NEGLIGIBLE * failing * bool(chosen) and len(chosen) < _MOST_CLAUSES:
        fewest = min(int((left & holds).sum()) for _, holds in clauses)
        # Features come simplest first, and a simple one wins if it does nearly as well.
        gain = left.sum() - fewest
        clause, holds = next(c for c in clauses if (left & c[1]).sum() <= fewest + 0.03 * gain)
        share = (left & holds).sum() / left.sum()
        if share > 0.8 or share**failing > 1e-3:  # The clause is weak, or could hold by chance.
            break
        chosen.append(clause)
        left &= holds
    return chosen, int(left.sum())


def _clauses(name: str, failing: Array, passing: Array) -> Iterator[Clause]:
    """Yield facts about one feature that hold for all these values of it."""
    values = np.unique(failing).tolist()
    least, most = values[0], values[-1]
    noun = _NOUNS.get(name) or "the " + name.replace("out_", "output's ").replace("_", " ")
    if name in _FLAGS:
        if len(values) == 1:
            yield Clause(_FLAGS[name][least], name, partial(np.equal, least))
    elif failing.dtype.kind == "U":
        others = sorted(set(np.unique(passing).tolist()) - set(values))
        sense = " or ".join(values) if len(values) <= len(others) else f"not {' or '.join(others)}"
        words = _PLAINER.get(f"{noun} is {sense}", f"{noun} is {sense}")
        yield Clause(words, name, partial(np.isin, test_elements=values))
    elif len(values) == 1:
        words = "the kernel is 1x1" if name == "kernel" and least == 1 else f"{noun} is {least}"
        yield Clause(words, name, partial(np.equal, least))
    else:
        yield Clause(f"{noun} is above {least - 1}", name, partial(np.less_equal, least))
        yield Clause(f"{noun} is at most {most}", name, partial(np.greater_equal, most))
        for block in _BLOCKS if name in _BLOCKED else ():
            if len(divides := {value % block == 0 for value in values}) == 1:
                words = f"{noun} is {'a' if True in divides else 'not a'} multiple of {block}"
                yield Clause(words, name, partial(_is_multiple, block, True in divides))


def _is_multiple(block: int, is_wanted: bool, values: Array) -> Array:
    return np.asarray((values % block == 0) == is_wanted)
