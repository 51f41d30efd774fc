"""Find case files, and load them with every mistake placed at its file, line and key."""

import filecmp
import os
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from conformance.casefile import schema
from conformance.casefile.builder import build_case, tags_of
from conformance.casefile.case import Case, MistakeError
from conformance.casefile.sweep import expand
from conformance.casefile.tensors import TensorReader
from conformance.errors import InputError
from conformance.meaning.problem import AXIS_NAMES
from conformance.validation import KeyPath, explain_rejection
from conformance.yamlio import line_of, read_yaml

SUFFIXES = (".yaml", ".yml")
SLOW = "slow"

_PACKAGE = Path(__file__).parents[1]
SUITE = _PACKAGE / "suite" if (_PACKAGE / "suite").is_dir() else _PACKAGE.parent / "cases"
"""The shipped cases: inside an installed package, and beside it in a checkout."""

_MOST_MISTAKES = 10


def load_cases(
    paths: Iterable[str | os.PathLike[str]] = (), *, slow: bool = False, ids: Collection[str] = ()
) -> list[Case]:
    """Load files and folders; with none, the shipped suite.

    Shipped cases that are tagged slow are left out unless `slow` is set. A user's never are.
    With `ids`, shipped sweeps that cannot hold one of them are left out too, to save the time.
    """
    cases: list[Case] = []
    seen: dict[str, tuple[Path, int]] = {}
    for path in find_files([Path(path) for path in paths] or [SUITE]):
        for index, case in _load_file(path, slow, {name.partition("[")[0] for name in ids}):
            if case.id in seen:
                first, first_index = seen[case.id]
                other = f"{first}:{line_of(first, ('cases', first_index))}"
                message = f"'{case.id}' is a duplicate of the id at {other}"
                raise InputError(_place(path, ("cases", index, "id"), message))
            seen[case.id] = path, index
            cases.append(case)
    return cases


def find_files(paths: list[Path]) -> list[Path]:
    found: dict[Path, Path] = {}
    for path in paths:
        files = [path]
        if path.is_dir():
            files = [
                file
                for file in sorted(path.rglob("*"))
                if file.suffix.lower() in SUFFIXES
                and not any(part.startswith(".") for part in file.relative_to(path).parts)
            ]
            if not files:
                raise InputError(f"{path}: this folder holds no .yaml file")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _load_file(path: Path, slow: bool, stems: set[str]) -> Iterator[tuple[int, Case]]:
    file = _read(path)
    shipped = SUITE / path.name
    # A checkout's copy of the suite is the suite, but a file that was edited is the user's.
    is_shipped = shipped.is_file() and filecmp.cmp(path, shipped, shallow=False)
    build = partial(
        build_case,
        tensors=TensorReader(path.parent),
        tags=tags_of(file.tags),
        family=path.stem,
        file="" if is_shipped else os.fspath(path),
        is_shipped=is_shipped,
    )
    mistakes = []
    for index, entry in enumerate(file.cases):
        if is_shipped and not slow and SLOW in (*tags_of(file.tags), *tags_of(entry.get("tags"))):
            continue
        is_sweep = isinstance(entry, dict) and "sweep" in entry
        if is_shipped and is_sweep and stems and entry["id"] not in stems:
            continue
        try:
            cases = expand(entry, build) if is_sweep else [_meant(build(entry))]
        except MistakeError as mistake:
            mistakes.append(_place(path, ("cases", index, *mistake.path), str(mistake)))
            if len(mistakes) == _MOST_MISTAKES or len(file.cases) > 1000:
                break
        else:
            yield from ((index, case) for case in cases)
    if mistakes:
        raise InputError("\n".join(mistakes))


def _read(path: Path) -> schema.File:
    document: Any = read_yaml(path, schema.TEXT_KEYS)
    if document is None:
        raise InputError(f"{path}:1: the file is empty; it needs a list under `cases:`")
    if isinstance(document, dict) and "baseline" in document and "cases" not in document:
        return schema.File(cases=[])  # A baseline may well be kept in a folder of cases.
    if not isinstance(document, dict) or ("id" in document and "cases" not in document):
        raise InputError(f"{path}:1: cases go in a list under the key `cases:`")
    try:
        return msgspec.convert(document, schema.File)
    except msgspec.ValidationError as error:
        raise InputError(_place(path, *explain_rejection(error, schema.File))) from None


def _meant(case: Case) -> Case:
    """Refuse a problem that is invalid by accident: backends would pass it by refusing."""
    if case.is_valid or case.expect is not None:
        return case
    problem = case.layers[-1].problem
    name, axis = next(
        (name, axis)
        for name, axis in zip(AXIS_NAMES[problem.rank], problem.axes, strict=True)
        if not axis.is_valid
    )
    reason = f"the kernel spans {axis.span}, but the padded {name} is {axis.padded}"
    if problem.is_transposed:
        reason = f"the padding crops away the whole {name}"
    raise MistakeError(
        ("layers",) if len(case.layers) > 1 else ("kernel",),
        f"{reason}. If the problem is meant to be invalid, add `expect: {{error: true}}`.",
    )


def _place(path: Path, keys: KeyPath, message: str) -> str:
    shown = keys[2:] if len(keys) > 2 else keys
    key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in shown)
    return f"{path}:{line_of(path, keys)}: {key.lstrip('.') or 'cases'}: {message}"
