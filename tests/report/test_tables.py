"""The table of conventions and the agreement grid, which are measured from a run's cells."""

from pathlib import Path
from typing import get_args, get_type_hints

import pytest
from msgspec.structs import replace

import conformance
from benchmarks.planted import FAULTS, RIGHT
from conformance.reference.convention import Convention, NonFinite, Rounding
from conformance.report.agreement import agreement
from conformance.report.conventions import conventions
from conformance.report.grid import Grid
from tests.helpers.marks import needs

# No id here is a shipped one: entries must follow from the problems.
CASES = """
cases:
- {id: a, input: {shape: [7, 8]}, kernel: {shape: [3, 3]}}
- {id: b, input: {shape: [7, 8]}, kernel: {shape: [4, 4]}, padding: same}
- {id: c, input: {shape: [8, 8]}, kernel: {shape: [3, 3]}, padding: same, stride: 2}
- {id: d, input: {shape: [10, 10]}, kernel: {shape: [3, 3]}, stride: 2}
- {id: e, input: {shape: [7, 8]}, kernel: {shape: [5, 5]}, padding: 2, border: reflect}
- {id: f, input: {shape: [2, 2]}, kernel: {shape: [3, 3]}, expect: {error: true}}
- {id: g, input: {shape: [7, 8], fill: range}, kernel: [[2, 3]], dtype: uint8}
- {id: h, input: {shape: [7, 8]}, kernel: [[0.7]], dtype: uint8}
- {id: i, input: {shape: [30, 30], set: [{at: [15, 15], value: .nan}]}, kernel: {shape: [13, 13]}}
"""
REFERENCE = {
    "Kernel flip": "No flip",
    "Even kernel": "Extra padding below and right",
    "“same” with a stride": "Least padding",
    "Output size": "Rounds down",
    "Dropped edges": "Drops the leftover pixels",
    "Border: reflect": "Native",
    "Oversized kernel": "Raises an error",
    "Integer overflow": "Saturates",
    "Integer rounding": "To nearest",
    "NaN spread": "Only its windows",
}
DEPARTURES = {
    "flips-kernel": {"Kernel flip": "Turns the kernel 180°"},
    "same-ignores-stride": {"“same” with a stride": "Other pads"},
    "rounds-size-up": {"Output size": "Rounds up", "Dropped edges": "Reads every pixel"},
    "swaps-reflect-and-symmetric": {"Border: reflect": "Behaves as symmetric"},
    "integers-wrap": {"Integer overflow": "Wraps"},
    "integers-truncate": {"Integer rounding": "Truncates"},
}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "mine.yaml"
    path.write_text(CASES)
    return path


@pytest.fixture(scope="module")
def grid(cases):
    faults = [FAULTS[name].function for name in DEPARTURES]
    return Grid(conformance.run(cases, [RIGHT["shift-and-add"], *faults]))


def entries(grid, column):
    lines = conventions(grid)
    return {line.topic.title: line.entries[column] for line in lines if line.entries[column]}


def test_a_right_backend_reads_as_the_reference_on_the_topics_that_the_cases_show(grid):
    found = entries(grid, 0)
    assert {title: [e.text for e in own] for title, own in found.items()} == {
        title: [text] for title, text in REFERENCE.items()
    }
    assert not any(entry.departs for own in found.values() for entry in own)
    examples = [grid.results.cases[found[title][0].example].id for title in list(REFERENCE)[1:]]
    assert examples == list("bcddefghi")


@pytest.mark.parametrize(("column", "fault"), list(enumerate(DEPARTURES, 1)))
def test_a_planted_convention_departs_on_its_own_topic_alone(grid, column, fault):
    found = entries(grid, column)
    departures = [(title, e.text) for title, own in found.items() for e in own if e.departs]
    assert departures == list(DEPARTURES[fault].items())


def reading_of(grid, case, title, cause, **convention):
    """Return the table's words for the right backend, had it shown this convention in one case."""
    results = grid.results
    cell = next(cell for cell in results.column(results.backends[0]) if cell.case == case)
    cell = replace(cell, verdict="differs", causes=(cause,), convention=Convention(**convention))
    (entry,) = entries(Grid(replace(results, cells=[cell])), 0)[title]
    assert entry.departs
    return entry.text


def test_every_arithmetic_convention_has_words_of_its_own(grid):
    roundings = get_args(Rounding)[1:]
    assert [
        reading_of(grid, "h", "Integer rounding", "rounding", rounding=r) for r in roundings
    ] == [
        "Truncates",
        "Rounds down",
        "Rounds up",
        "Adds a half and truncates",
    ]
    overflows = get_args(get_type_hints(Convention)["overflow"])[1:]
    assert [
        reading_of(grid, "g", "Integer overflow", "overflow", overflow=o) for o in overflows
    ] == [
        "Wraps",
        "Wrong end past int32",
    ]
    treatments = get_args(NonFinite)
    assert [
        reading_of(grid, "i", "NaN spread", "non-finite", non_finite=t) for t in treatments
    ] == [
        *["Replaces it with a number"] * 3,
        "Through a dilated kernel's holes",
        "Turns Inf into NaN",
        "Turns NaN into Inf",
        "Spreads further",
    ]


def test_a_topic_is_unsupported_only_where_each_of_its_cases_is_refused(write):
    def unpadded(input, kernel, stride):
        return RIGHT["im2col"](input, kernel, None, stride, ((0, 0), (0, 0)), (1, 1), 1, "zeros")

    cases = """
        cases:
        - {id: hides-a-flip, input: {shape: [7, 8]}, kernel: box}
        - {id: refused, input: {shape: [7, 8]}, kernel: box, padding: 2, border: reflect}
    """
    found = entries(Grid(conformance.run(write("c.yaml", cases), unpadded)), 0)
    assert {title: own[0].is_refusal for title, own in found.items()} == {"Border: reflect": True}


def test_the_agreement_grid_counts_cases_with_the_same_answer(grid):
    table = agreement(grid)
    reference, right, rounds_up, wraps = 0, 1, 4, 6
    assert (table[reference][right].alike, table[reference][right].percent) == (9, 100)
    assert (table[right][wraps].alike, table[right][wraps].compared) == (8, 9)
    assert table[rounds_up][wraps] == table[wraps][rounds_up]
    assert table[rounds_up][wraps].alike == table[rounds_up][right].alike - 1


@needs("cv2", "scipy")
def test_real_libraries_show_their_documented_conventions(cases):
    grid = Grid(conformance.run(cases, ["opencv", "scipy-correlate"]))
    opencv, scipy = ({t: own[0].text for t, own in entries(grid, n).items()} for n in (0, 1))
    assert opencv["Even kernel"] == scipy["Even kernel"] == "Extra padding above and left"
    assert (opencv["Border: reflect"], scipy["Border: reflect"]) == ("BORDER_REFLECT_101", "mirror")
    assert (opencv["Integer overflow"], scipy["Integer overflow"]) == ("Saturates", "Wraps")
    assert (opencv["NaN spread"], scipy["NaN spread"]) == ("Spreads further", "Only its windows")
    # They depart from the reference in the same way on both cases that pad to `same`.
    table = agreement(grid)
    assert table[1][2].alike == table[0][2].alike + 2


def test_two_backends_that_are_wrong_in_the_same_way_agree_with_each_other(run, backend, write):
    backend(spoils=True)
    write("twin.py", Path("mine.py").read_text())
    write("other.py", Path("mine.py").read_text().replace("1001", "1002"))
    results = conformance.run("cases", ["mine.py:conv", "twin.py:conv", "other.py:conv"])
    assert [share.percent for share in agreement(Grid(results))[1]] == [0, 100, 100, 0]
