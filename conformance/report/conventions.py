"""The table of conventions: what this run's cells show of each backend."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from conformance.judge.failure_kinds import example_rank
from conformance.reference.convention import REFERENCE, Convention, NonFinite, Rounding
from conformance.reference.dtypes import DTYPES
from conformance.reference.geometry import BORDERS, Axis, Border, same_pads
from conformance.reference.problem import Problem
from conformance.report.grid import Grid
from conformance.results.pictures import Sign
from conformance.results.schema import CaseRecord, Cell

_NATIVE, _COMPOSED = "Native", "Padded by the adapter"
_BEHAVES_AS, _RETURNS_VALUES = "Behaves as", "Returns values"
_OVERFLOWS = {"saturate": "Saturates", "wrap": "Wraps", "through-int32": "Wrong end past int32"}
_ROUNDINGS: dict[Rounding, str] = {
    "nearest": "To nearest",
    "truncate": "Truncates",
    "floor": "Rounds down",
    "ceil": "Rounds up",
    "add-half": "Adds a half and truncates",
}
_TREATMENTS: dict[NonFinite, str] = {
    "operands-zeroed": "Replaces it with a number",
    "outputs-zeroed": "Replaces it with a number",
    "clamped": "Replaces it with a number",
    "through-holes": "Through a dilated kernel's holes",
    "nan-for-inf": "Turns Inf into NaN",
    "inf-for-nan": "Turns NaN into Inf",
    "spread": "Spreads further",
}


class Evidence(NamedTuple):
    cell: Cell
    case: CaseRecord
    solved: Problem
    signs: tuple[Sign, ...]

    @property
    def given(self) -> Problem:
        return self.case.layers[0]

    @property
    def convention(self) -> Convention:
        return self.cell.convention or REFERENCE


@dataclass(frozen=True, eq=False)
class Topic:
    title: str
    hint: str
    reference: str
    """The reference's own reading."""
    read: Callable[[Evidence], str | None]
    """Says what a cell whose output is explained shows, if anything."""
    border: Border | None = None
    is_sampled: bool = False
    """Only cells with pictures can show some of its readings, so counts would mislead."""


@dataclass(slots=True)
class Behaviour:
    text: str
    rows: list[int]
    """The rows of the cases that show it."""
    example: int
    """The clearest of those."""
    departs: bool
    """It is not what the reference does."""
    is_refusal: bool


@dataclass(slots=True)
class Line:
    topic: Topic
    entries: list[list[Behaviour]] = field(default_factory=list)
    """For each backend, the commonest first."""


def _flip(evidence: Evidence) -> str | None:
    if "flip-axis" in evidence.cell.causes:
        return "Mirrors some axes"
    return {"yes": "Turns the kernel 180°", "no": "No flip"}.get(evidence.cell.flip)


def _anchor(evidence: Evidence) -> str | None:
    given, solved = evidence.given.axes, evidence.solved.axes
    if [axis.span for axis in given] != [axis.span for axis in solved]:
        return None  # It has another kernel, which says nothing of where it would put this one.
    axes = [own for axis, own in zip(given, solved, strict=True) if _has_anchor(axis)]
    if all(axis.pads == ((axis.span - 1) // 2, axis.span // 2) for axis in axes):
        return ANCHOR.reference
    if all(axis.pads == (axis.span // 2, (axis.span - 1) // 2) for axis in axes):
        return "Extra padding above and left"
    return "Other pads"


def _same(evidence: Evidence) -> str | None:
    rule = evidence.convention.same
    if evidence.solved.pads == evidence.given.pads:
        return SAME.reference
    if rule == "upper":
        return "Other pads"
    return "Least padding, odd cell before" if rule == "lower" else "Pads as for stride 1"


def _size_rule(evidence: Evidence) -> str | None:
    if evidence.cell.verdict == "mismatch":
        return "Another size"
    if evidence.solved.output_shape == evidence.given.output_shape:
        return SIZE.reference
    rounds_up = any(rule.startswith("ceil") for rule in evidence.cell.shape_rule)
    return "Rounds up" if rounds_up else "Another size"


def _dropped(evidence: Evidence) -> str | None:
    own, due = evidence.cell.dropped, evidence.case.dropped
    if own is None or due is None:
        return None
    if own == due:
        return DROPPED.reference
    return "Drops other pixels" if any(own) else "Reads every pixel"


def _border(evidence: Evidence) -> str | None:
    if evidence.solved.border != evidence.given.border:
        return f"{_BEHAVES_AS} {evidence.solved.border}"
    return _COMPOSED if "border" in evidence.cell.emulated else _NATIVE


def _oversized(evidence: Evidence) -> str | None:
    cell = evidence.cell
    if cell.verdict != "agree":
        return _RETURNS_VALUES
    if cell.shape is None:
        return "Raises an error"
    return "Cropped to nothing by the adapter" if "crop" in cell.emulated else "Empty array"


def _overflow(evidence: Evidence) -> str | None:
    if "overflow" in evidence.cell.causes:
        return _OVERFLOWS[evidence.convention.overflow]
    return OVERFLOW.reference if "out-of-range" in evidence.signs else None


def _rounding(evidence: Evidence) -> str | None:
    rounding = evidence.convention.rounding
    if rounding == "nearest" and "fractions" not in evidence.signs:
        return None
    return _ROUNDINGS[rounding]


def _nan(evidence: Evidence) -> str | None:
    if treatment := evidence.convention.non_finite:
        return _TREATMENTS[treatment]
    if "nan-spread" in evidence.signs and not evidence.cell.causes:
        return _TREATMENTS["spread"]
    return NAN.reference if "nan-contained" in evidence.signs else None


_ROWS = {"zeros": "00", "replicate": "aa", "reflect": "cb", "symmetric": "ba", "circular": "bc"}

FLIP = Topic("Kernel flip", "correlation, or true convolution", "No flip", _flip)
TRANSPOSED = Topic("Flip when transposed", "relative to the adjoint", "No flip", _flip)
ANCHOR = Topic(
    "Even kernel",
    "“same” must pad it unevenly",
    "Extra padding below and right",
    _anchor,
)
SAME = Topic("“same” with a stride", "for ceil(n / s) outputs", "Least padding", _same)
SIZE = Topic("Output size", "(n + pads - span) / stride + 1", "Rounds down", _size_rule)
DROPPED = Topic(
    "Dropped edges", "pixels after the last window", "Drops the leftover pixels", _dropped
)
BORDER = {b: Topic(f"Border: {b}", f"{_ROWS[b]}|abc", "", _border, b) for b in BORDERS}
OVERSIZED = Topic("Oversized kernel", "beyond the padded image", "Invalid", _oversized)
OVERFLOW = Topic(
    "Integer overflow", "a sum beyond the dtype", _OVERFLOWS["saturate"], _overflow, is_sampled=True
)
ROUNDING = Topic(
    "Integer rounding", "a sum with a fraction", _ROUNDINGS["nearest"], _rounding, is_sampled=True
)
NAN = Topic("NaN spread", "a NaN or Inf pixel", "Only its windows", _nan, is_sampled=True)
TOPICS = (
    FLIP, TRANSPOSED, ANCHOR, SAME, SIZE, DROPPED, *BORDER.values(), OVERSIZED, OVERFLOW, ROUNDING,
    NAN,
)  # fmt: skip


def conventions(grid: Grid, topics: Iterable[Topic] = TOPICS) -> list[Line]:
    """Return a line for each topic, with no entries where no case bears on it."""
    rows: dict[Topic, list[int]] = defaultdict(list)
    for row, case in enumerate(grid.results.cases):
        for topic in _topics(case):
            rows[topic].append(row)
    return [
        Line(topic, [_entries(grid, topic, rows[topic], column) for column in range(grid.width)])
        for topic in topics
    ]


def _topics(case: CaseRecord) -> list[Topic]:
    """Return the topics on which a wrong convention could not give the right output by chance."""
    problem = case.layers[0]
    if not problem.batch:
        return []
    if len(case.layers) > 1:
        return [FLIP] if case.shape and all(layer.op == "conv" for layer in case.layers) else []
    if problem.op != "conv":
        return [TRANSPOSED] if problem.is_transposed and case.shape else []
    if case.shape is None:
        return [OVERSIZED]
    topics = [FLIP, *_geometric_topics(problem.axes, problem.padding, problem.border)]
    if SIZE in topics and any(case.dropped or ()) and all(a.stride <= a.span for a in problem.axes):
        topics.append(DROPPED)
    if DTYPES[problem.dtype].is_integer:
        topics += OVERFLOW, ROUNDING
    elif "non_finite_input" in case.traits and "non_finite_weights" not in case.traits:
        topics.append(NAN)
    return topics


@lru_cache(maxsize=8192)
def _geometric_topics(axes: tuple[Axis, ...], word: str | None, border: Border) -> list[Topic]:
    topics = []
    if word == "same":
        if any(map(_has_anchor, axes)) and all(axis.stride == 1 for axis in axes):
            topics.append(ANCHOR)
        if any(a.before != same_pads("(k-1)//2", a.size, a.span, a.stride)[0] for a in axes):
            topics.append(SAME)
    elif any(axis.remainder > 0 for axis in axes):
        topics.append(SIZE)
    if any(axis.before > 1 and axis.size > 2 for axis in axes):
        topics.append(BORDER[border])
    return topics


def _has_anchor(axis: Axis) -> bool:
    return axis.span % 2 == 0 and axis.size >= axis.span


def _entries(grid: Grid, topic: Topic, rows: list[int], column: int) -> list[Behaviour]:
    readings: dict[str, list[int]] = defaultdict(list)
    refusals: dict[str, list[int]] = defaultdict(list)
    # Cells with equal looks read alike on the flip, which takes in nearly every case.
    by_look: dict[int, str | None] = {}
    is_answered = False
    for row in rows:
        cell = grid.cells[place := row * grid.width + column]
        if cell is None:
            continue
        if cell.verdict == "unsupported":
            refusals[cell.detail].append(row)
            continue
        is_answered = True
        if topic is OVERSIZED or not cell.defect:
            look = grid.codes[place]
            if topic is not FLIP or look not in by_look:
                by_look[look] = _read(grid, topic, cell, place)
            if text := by_look[look]:
                readings[text].append(row)
    if is_answered:  # Refusing some cases says nothing of a topic that the others cannot show.
        refusals.clear()
    declaration = grid.results.backends[column].declaration
    name = declaration and topic.border and declaration.border_names.get(topic.border)
    if _NATIVE in readings:  # A library has the border, even if some pads need the adapter's help.
        readings.pop(_COMPOSED, None)
    entries = [
        Behaviour(
            name if text == _NATIVE and name else text,
            own,
            _example(grid, topic, own, column),
            _departs(topic, text),
            not readings,
        )
        for text, own in (readings or refusals).items()
    ]
    return sorted(entries, key=lambda entry: -len(entry.rows))[: None if readings else 1]


def _departs(topic: Topic, text: str) -> bool:
    if topic is OVERSIZED:
        return text == _RETURNS_VALUES
    return text.startswith(_BEHAVES_AS) if topic.border else text != topic.reference


def _read(grid: Grid, topic: Topic, cell: Cell, place: int) -> str | None:
    shows_wrong_shape = topic is OVERSIZED or (topic is SIZE and cell.aspect == "shape")
    is_explained = cell.verdict == "differs" and topic is not OVERSIZED
    if not (cell.verdict == "agree" or is_explained or (cell.is_wrong and shows_wrong_shape)):
        return None
    case, picture = grid.results.cases[place // grid.width], grid.pictures.get(place)
    signs = picture.scene.signs if picture else ()
    return topic.read(Evidence(cell, case, grid.solved.get(place, case.layers[0]), signs))


def _example(grid: Grid, topic: Topic, rows: list[int], column: int) -> int:
    """Return the clearest of the cases that have pictures, or else the first case."""

    def rank(row: int) -> tuple[int, ...]:
        case, cell = grid.results.cases[row], grid.cells[row * grid.width + column]
        # A second cause would blur the picture of a flip.
        causes = len(cell.causes) if cell and topic is FLIP else 0
        return causes, *example_rank(case.layers, case.tags)

    pictured = [row for row in rows if row * grid.width + column in grid.pictures]
    return min(pictured or rows[:1], key=rank)
