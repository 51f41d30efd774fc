"""The data that the page's script reads, as compressed blocks.

Opening the page unpacks only the index, which holds what the matrix shows and filters by. A cell's
details wait in a block of a few hundred cases until somebody opens it.
"""

import base64
import zlib
from collections.abc import Hashable
from typing import Any

import msgspec
from msgspec.structs import asdict, astuple, replace

from conformance.judge.shapes import dropped_pixels
from conformance.reference.geometry import Axis
from conformance.reference.problem import LINE_NAMES
from conformance.report.grid import STATES, Grid, state_of
from conformance.report.page.links import Links
from conformance.report.rerun import rerun_command
from conformance.results.schema import CaseRecord, Dropped

_CELLS_PER_BLOCK = 4096
_MOST_LAYERS = 64
_ID_MARK = "CASE_ID"


def blocks(grid: Grid, links: Links) -> dict[str, str]:
    """Return each block by name, as base64, which cannot close the element that holds it."""
    results, width = grid.results, grid.width
    step = max(_CELLS_PER_BLOCK // max(width, 1), 1)
    solved: list[dict[int, Any]] = [{} for _ in range(0, len(results.cases), step)]
    for place, problem in grid.solved.items():
        solved[place // width // step][place] = problem
    promised = {"sets": links.sets, "claims": links.claims, "pictured": list(grid.pictures)}
    packed = {
        "index": _pack(_index(grid) | promised | {"step": step}),
        "gallery": _pack({"pictures": grid.pictures_of_layers, "tensors": results.gallery.tensors}),
    }
    for number, start in enumerate(range(0, len(results.cases), step)):
        cases = results.cases[start : start + step]
        block = {
            "cases": cases,
            "cells": grid.cells[start * width : (start + step) * width],
            "solved": solved[number],
            "stacks": {case.id: _dropped_by_layer(case) for case in cases if case.layers[1:]},
        }
        packed[f"details-{number}"] = _pack(block)
    return packed


def _dropped_by_layer(case: CaseRecord) -> list[Dropped | None]:
    """Return, for each layer, the pixels of its input that reach no output of the whole stack."""
    layers = case.layers if case.shape is not None else ()
    return [dropped_pixels(layers[start:]) for start in range(min(len(layers), _MOST_LAYERS))]


def _pack(value: Any) -> str:
    return base64.b64encode(zlib.compress(msgspec.json.encode(value), 1)).decode()


def _index(grid: Grid) -> dict[str, Any]:
    results = grid.results
    # What many cases share is listed once, and each case holds its number.
    groups: dict[Hashable, int] = {}
    kinds: dict[Hashable, int] = {}
    axes: dict[tuple[Axis, ...], int] = {}
    files: dict[str, CaseRecord] = {}
    rows = []
    for case in results.cases:
        first = case.layers[0]
        files.setdefault(case.file, case)
        rows.append((
            case.id,
            groups.setdefault((case.family, case.tags, case.description), len(groups)),
            kinds.setdefault((first.op, first.dtype, first.border, first.padding), len(kinds)),
            axes.setdefault(first.axes, len(axes)),
            first.batch,
            first.channels,
            first.filters,
            first.groups,
            len(case.layers),
            case.shape,
            case.dropped and [*map(len, case.dropped)],
        ))  # fmt: skip
    return {
        "backends": [
            {"label": b.label, "version": b.version, "inPython": b.in_python}
            for b in results.backends
        ],
        "rows": rows,
        "groups": list(groups),
        "kinds": list(kinds),
        "axes": [[astuple(axis) for axis in own] for own in axes],
        "unmet": [row for row, case in enumerate(results.cases) if case.unmet],
        "codes": grid.codes,
        "looks": [asdict(look) | {"state": state_of(look)} for look in grid.looks],
        "states": STATES,
        "lines": LINE_NAMES,
        "reruns": {n: grid.rerun(n) for n, cell in enumerate(grid.cells) if cell and cell.after},
        "mark": _ID_MARK,
        "commands": {
            file: [rerun_command(replace(case, id=_ID_MARK), b) for b in results.backends]
            for file, case in files.items()
        },
    }
