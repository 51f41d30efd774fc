"""Find and load case files. Each mistake is reported with its file, line and key."""

import filecmp
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from conformance.cases import bounds, schema
from conformance.cases.builder import build_case, tags_of
from conformance.cases.case import Case, MistakeError
from conformance.cases.sweep import Sweep
from conformance.cases.tensor_files import SUITE
from conformance.cases.tensors import TensorReader
from conformance.errors import InputError
from conformance.reference.problem import AXIS_NAMES
from conformance.support.validation import KeyPath, explain_rejection
from conformance.support.yamlio import BlankError, line_of, read_yaml

SUFFIXES = (".yaml", ".yml")
SLOW = "slow"

_MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta/history")
_MOST_MISTAKES = 10
_MOST_REREAD_ENTRIES = 1000  # Finding a mistake's line reads the file again up to there.

T = TypeVar("T")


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
                raise InputError(_located(path, ("cases", index, "id"), message))
            seen[case.id] = path, index
            cases.append(case)
    return cases


def find_files(paths: list[Path]) -> list[Path]:
    """Expand folders into their YAML files, and list each file once."""
    found: dict[Path, Path] = {}
    for path in paths:
        files = [path]
        if path.is_dir():
            files = list(files_under(path, set()))
            if not files:
                raise InputError(f"{path}: this folder holds no .yaml file")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def is_excluded(path: Path) -> bool:
    """Say whether a folder search skips this path: it is hidden, a cache or installed packages."""
    if path.name.startswith(".") or path.name in ("node_modules", "__pycache__"):
        return True
    return any(os.path.isfile(path / mark) for mark in _MARKS_OF_AN_ENVIRONMENT)  # noqa: PTH113


def files_under(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Yield the YAML files in sorted order. Links are followed, but no folder is read twice."""
    seen.add(folder.resolve())
    for path in sorted(filterfalse(is_excluded, folder.glob("*"))):
        if not path.is_dir():
            yield from [path] if path.suffix.lower() in SUFFIXES else []
        elif path.resolve() not in seen:
            yield from files_under(path, seen)


def _load_file(path: Path, slow: bool, stems: set[str]) -> Iterator[tuple[int, Case]]:
    file = _read(path)
    shipped = SUITE / path.name
    # An identical copy of a shipped file counts as shipped. An edited copy counts as the user's.
    is_shipped = shipped.is_file() and filecmp.cmp(path, shipped, shallow=False)
    build = partial(
        build_case,
        tensors=TensorReader(path.parent),
        tags=tags_of(file.tags),
        family=path.stem,
        file="" if is_shipped else os.fspath(path),
        is_shipped=is_shipped,
    )
    entries = list(enumerate(file.cases))
    if is_shipped:
        entries = [(n, entry) for n, entry in entries if _is_wanted(entry, file, slow, stems)]
    sweeps = dict(_read_each(path, [(n, entry) for n, entry in entries if _is_sweep(entry)], Sweep))
    if (count := sum(sweep.fewest_cases for sweep in sweeps.values())) > bounds.FILE_CASES:
        limit = f"the limit is {bounds.FILE_CASES:,} in one file"
        raise InputError(f"{path}: its sweeps make {count:,} cases; {limit}")

    def cases_of(entry: Any) -> list[Case]:
        return (
            entry.cases(build)
            if isinstance(entry, Sweep)
            else [_refuse_accidentally_invalid(build(entry))]
        )

    for index, cases in _read_each(
        path, [(n, sweeps.get(n, entry)) for n, entry in entries], cases_of
    ):
        yield from ((index, case) for case in cases)


def _is_sweep(entry: Any) -> bool:
    return isinstance(entry, dict) and "sweep" in entry


def _is_wanted(entry: dict[str, Any], file: schema.File, slow: bool, stems: set[str]) -> bool:
    if not slow and SLOW in (*tags_of(file.tags), *tags_of(entry.get("tags"))):
        return False
    return not (stems and _is_sweep(entry)) or entry["id"] in stems


def _read_each(
    path: Path, entries: list[tuple[int, Any]], read: Callable[[Any], T]
) -> Iterator[tuple[int, T]]:
    """Read entries, and at the end report the first few mistakes among them together."""
    mistakes = []
    for index, entry in entries:
        try:
            yield index, read(entry)
        except MistakeError as mistake:
            mistakes.append(_located(path, ("cases", index, *mistake.path), str(mistake)))
            if len(mistakes) == _MOST_MISTAKES or index > _MOST_REREAD_ENTRIES:
                break
    if mistakes:
        raise InputError("\n".join(mistakes))


def _read(path: Path) -> schema.File:
    try:
        document: Any = read_yaml(path, schema.TEXT_KEYS, allow_blanks=False)
    except BlankError as blank:
        if not _is_baseline(document := read_yaml(path)):
            message = (
                "this key or item has no value. Give it one, or remove it to take the default."
            )
            raise InputError(_located(path, blank.keys, message)) from None
    if document is None:
        raise InputError(f"{path}:1: the file is empty; it needs a list under `cases:`")
    if _is_baseline(document):
        return schema.File(cases=[])  # A baseline may well be kept in a folder of cases.
    if not isinstance(document, dict) or ("id" in document and "cases" not in document):
        raise InputError(f"{path}:1: cases go in a list under the key `cases:`")
    try:
        return msgspec.convert(document, schema.File)
    except msgspec.ValidationError as error:
        raise InputError(_located(path, *explain_rejection(error, schema.File))) from None


def _is_baseline(document: Any) -> bool:
    return isinstance(document, dict) and "baseline" in document and "cases" not in document


def _refuse_accidentally_invalid(case: Case) -> Case:
    """Refuse an invalid problem without `expect`: any backend would pass it by raising an error."""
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


def _located(path: Path, keys: KeyPath, message: str) -> str:
    """Prefix a message with its file, line and key."""
    shown = keys[2:] if len(keys) > 2 and keys[0] == "cases" else keys
    key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in shown)
    return f"{path}:{line_of(path, keys)}: {key.lstrip('.') or 'cases'}: {message}"
