"""The small pictures that are drawn into the page itself, and so need no script."""

import base64
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from conformance.reference.convention import REFERENCE, mirror
from conformance.reference.dtypes import Array
from conformance.reference.geometry import UNIT_AXIS
from conformance.reference.problem import Problem
from conformance.report.answers import Answer
from conformance.report.grid import Grid
from conformance.results.pictures import WHOLE, Box
from conformance.results.schema import Dropped

_LONGEST_IN_AN_ANSWER = 5
_ERROR_ROWS, _ERROR_COLUMNS = 6, 8
_STRONGEST_UNDER_TEXT = 0.55


class Square(NamedTuple):
    row: int
    column: int
    look: str
    """Its classes in the style sheet."""
    opacity: float = 1
    text: str = ""
    mark: Literal["", "wrong", "struck", "dot"] = ""


@dataclass
class Figure:
    title: str
    squares: list[Square]
    row_labels: dict[int, int] = field(default_factory=dict)
    column_labels: dict[int, int] = field(default_factory=dict)
    """The tensor's own index at some of the figure's rows and columns."""
    window: tuple[int, int, int, int] | None = None
    """The top, left, height and width of a frame."""

    @property
    def size(self) -> tuple[int, int]:
        return max(s.row for s in self.squares) + 1, max(s.column for s in self.squares) + 1


class WholeMap(NamedTuple):
    address: str
    shape: tuple[int, ...]
    peak: float


def flip_figures(grid: Grid, answer: Answer, of_reference: bool) -> list[Figure]:
    """Draw the kernel, and the output if it is small, or else the kernel as it was applied."""
    boxes = grid.boxes(answer.place)
    kernel, output = boxes.get("kernel"), boxes.get("expected" if of_reference else "actual")
    if kernel is None or not _is_small(kernel):
        return []
    weights = _values(kernel)
    if output is not None and _is_small(output):
        title, values = "output", _values(output)
    else:
        convention = REFERENCE if of_reference else answer.cell.convention or REFERENCE
        if convention.kernel_layout:  # A crop of the kernel cannot show how all of it was read.
            return []
        title, values = "as applied", mirror(weights, convention)
    planes = {"kernel": weights, title: values}
    return [_heat_map(name, np.atleast_2d(tensor[0, 0])) for name, tensor in planes.items()]


def has_impulse(grid: Grid, answer: Answer) -> bool:
    image = grid.boxes(answer.place).get("input")
    return image is not None and image.size == image.shape and np.count_nonzero(_values(image)) == 1


def anchor_figures(problem: Problem) -> list[Figure]:
    """Draw the padded image, with the first window around the pixel whose output it gives."""
    if problem.rank == 3:
        return []
    *_, down, across = UNIT_AXIS, *problem.axes
    if max(down.span, across.span) > _LONGEST_IN_AN_ANSWER or min(down.before, across.before) < 0:
        return []
    lines = [range(-a.before, min(a.size, 3) + max(a.after, 0)) for a in (down, across)]
    squares = [
        Square(y, x, "square positive", 0.25, mark="dot" if row == column == 0 else "")
        if 0 <= row < min(down.size, 3) and 0 <= column < min(across.size, 3)
        else Square(y, x, "pad")
        for y, row in enumerate(lines[0])
        for x, column in enumerate(lines[1])
    ]
    return [Figure("the first window", squares, window=(0, 0, down.span, across.span))]


def dropped_figures(problem: Problem, dropped: Dropped | None) -> list[Figure]:
    """Draw the rows and columns at the last dropped ones, which are struck out."""
    if dropped is None or any(dropped[:-2]):
        return []
    *_, down, across = UNIT_AXIS, *problem.axes
    *_, lost_rows, lost_columns = (), *dropped
    rows, columns = (
        range(axis.size)[: max(lost[-1] + 1, 4) if lost else None][-4:]
        for axis, lost in ((down, lost_rows), (across, lost_columns))
    )
    squares = [
        Square(y, x, "square lost", mark="struck")
        if row in lost_rows or column in lost_columns
        else Square(y, x, "square positive", 0.25)
        for y, row in enumerate(rows)
        for x, column in enumerate(columns)
    ]
    last_row, last_column = ({len(lines) - 1: lines[-1]} for lines in (rows, columns))
    return [Figure("a corner of the input", squares, last_row, last_column)]


def error_figures(grid: Grid, place: int) -> list[Figure]:
    """Draw both outputs around the worst error, and their difference where the shapes match."""
    boxes = grid.boxes(place)
    if not {"expected", "actual"} <= boxes.keys():
        return []
    focus = grid.pictures[place].scene.focus
    (expected, *corner), (actual, *own) = (_near(boxes[n], focus) for n in ("expected", "actual"))
    peak = max(_peak(expected), _peak(actual))
    figures = [_heat_map("Expected", expected, peak, corner), _heat_map("Got", actual, peak, own)]
    if "wrong" in boxes:
        with np.errstate(all="ignore"):
            is_same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
            errors = np.where(is_same, 0, actual - expected)
        wrong = _near(boxes["wrong"], focus)[0]
        figures.append(_heat_map("Error", errors, _peak(errors), corner, wrong))
    return figures


def whole_error_map(grid: Grid, place: int) -> WholeMap | None:
    if (box := grid.boxes(place).get(f"wrong{WHOLE}")) is None or box.span is None:
        return None
    address = f"data:image/png;base64,{base64.b64encode(box.data).decode()}"
    return WholeMap(address, box.shape[2:][-2:], box.span[1])


def _is_small(box: Box) -> bool:
    return len(box.shape) <= 4 and max(box.shape[2:]) <= _LONGEST_IN_AN_ANSWER


def _values(box: Box) -> Array:
    return (
        np.frombuffer(box.data, np.dtype(box.dtype).newbyteorder("<"))
        .reshape(box.size)
        .astype(float)
    )


def _near(box: Box, focus: tuple[int, ...]) -> tuple[Array, int, int]:
    """Return a few values around an index, with the row and the column at which they start."""
    at = [min(max(i - a, 0), n - 1) for i, a, n in zip(focus, box.start, box.size, strict=True)]
    planar = min(len(at) - 2, 2)
    plane = np.atleast_2d(_values(box)[*at[:-planar]])
    *_, row, column = 0, *at[-planar:]
    *_, first_row, first_column = 0, *box.start[-planar:]
    top = max(min(row - _ERROR_ROWS // 2, plane.shape[0] - _ERROR_ROWS), 0)
    left = max(min(column - _ERROR_COLUMNS // 2, plane.shape[1] - _ERROR_COLUMNS), 0)
    values = plane[top : top + _ERROR_ROWS, left : left + _ERROR_COLUMNS]
    return values, first_row + top, first_column + left


def _peak(values: Array) -> float:
    return float(np.abs(values).max(initial=0, where=np.isfinite(values)))


def _heat_map(
    title: str,
    values: Array,
    peak: float = 0,
    corner: list[int] | None = None,
    wrong: Array | None = None,
) -> Figure:
    peak, squares = peak or _peak(values) or 1, []
    for (row, column), value in np.ndenumerate(values):
        look = "non-finite" if not np.isfinite(value) else "negative" if value < 0 else "positive"
        strength = abs(value) / peak if np.isfinite(value) else 1
        opacity = round(strength and (0.1 + 0.9 * strength) * _STRONGEST_UNDER_TEXT, 2)
        digits = 8 if value == np.rint(value) and abs(value) < 1e8 else 4
        text = f"{value + 0:.{digits}g}".replace("e+0", "e").replace("e-0", "e-")
        square = Square(row, column, f"square {look}", opacity, text)
        is_wrong = wrong is not None and wrong[row, column]
        squares.append(square._replace(mark="wrong") if is_wrong else square)
    if corner is None:
        return Figure(title, squares)
    starts = zip(corner, values.shape, strict=True)
    down, across = ({index: start + index for index in range(length)} for start, length in starts)
    return Figure(title, squares, down, across)
