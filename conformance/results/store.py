"""Read and write `results.json`. A write that fails leaves the earlier file as it was."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from conformance.errors import InputError
from conformance.reference.problem import AXIS_NAMES, Problem
from conformance.results.schema import FORMAT, Results
from conformance.support.files import RESULTS, SUPERSEDED, write_atomically

_PART = 4096


class _Stamp(msgspec.Struct):
    format: int


def results_file(path: Path) -> Path:
    """Return the results file, given either its own path or its report's folder."""
    return path / RESULTS if os.path.isdir(path) else path  # noqa: PTH112 - it never raises


def save_results(results: Results, path: Path) -> None:
    write_atomically(path, _in_parts(results))


def _in_parts(results: Results) -> Iterator[bytes]:
    """Encode the two long lists a part at a time: a million cells would double the memory used."""
    rest = msgspec.to_builtins(replace(results, cases=[], cells=[]), str_keys=True)
    del rest["cases"], rest["cells"]
    yield msgspec.json.encode(rest)[:-1]
    for name, items in (b"cases", results.cases), (b"cells", results.cells):
        yield b',"%b":[' % name
        for start in range(0, len(items), _PART):
            yield b"," * bool(start) + msgspec.json.encode(items[start : start + _PART])[1:-1]
        yield b"]"
    yield b"}"


def load_results(path: Path) -> Results:
    try:
        data = path.read_bytes()
        if (found := msgspec.json.decode(data, type=_Stamp).format) != FORMAT:
            raise InputError(f"{path} has format {found}, and this release reads format {FORMAT}")
        results = msgspec.json.decode(data, type=Results)
        _check_consistency(results)
    except OSError as error:
        reason = error.strerror
        if not os.path.exists(path) and os.path.exists(f"{path}{SUPERSEDED}"):  # noqa: PTH110
            reason = (
                "the last run here did not finish, so run it again. "
                f"The results from before that are in {path.name}{SUPERSEDED}."
            )
        raise InputError(f"{path}: {reason}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a whole results file: {error}") from None
    return results


def _check_consistency(results: Results) -> None:
    """Refuse results that have the right types but contradict themselves."""
    ids = {case.id for case in results.cases}
    columns = {(backend.name, backend.environment) for backend in results.backends}
    places = {(cell.case, cell.backend, cell.environment) for cell in results.cells}
    counts = len(results.cases), len(results.backends), len(results.cells)
    if (len(ids), len(columns), len(places)) != counts:
        raise ValueError("a case, a backend or a cell is there twice")
    if not columns:
        raise ValueError("it has no backend")
    depths = {case.id: len(case.layers) for case in results.cases}
    for cell in results.cells:
        if (cell.backend, cell.environment) not in columns or cell.case not in ids:
            raise ValueError(f"the cell of '{cell.case}' lacks its case or its backend")
        if not 0 <= cell.layer < depths[cell.case]:
            raise ValueError(f"the cell of '{cell.case}' is about a layer that it does not have")
    for case in results.cases:
        if not case.layers or not all(map(_is_possible, case.layers)):
            raise ValueError(f"the case '{case.id}' has no possible geometry")
    tensors = range(len(results.gallery.tensors))
    if not all(n in tensors for shown in results.gallery.pictures for n in shown.tensors.values()):
        raise ValueError("a picture lacks its numbers")
    for backend in results.backends:
        shards = backend.shards
        if len(set(shards)) < len(shards) or not all(
            1 <= index <= total == shards[0][1] for index, total in shards
        ):
            raise ValueError(f"the shards of {backend.label} are not parts of one run")


def _is_possible(problem: Problem) -> bool:
    steps = [problem.groups, *problem.strides, *problem.dilations]
    return problem.rank in AXIS_NAMES and min(steps) >= 1
