"""The baseline file: small, sorted and meant for review. docs/ci.md describes it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
import yaml
from msgspec import Struct
from msgspec.structs import replace

from conformance.errors import InputError
from conformance.reference.convention import ALL_CAUSES, Cause
from conformance.results.schema import FailureAspect
from conformance.support.files import write_atomically
from conformance.support.validation import KeyPath, explain_rejection
from conformance.support.yamlio import as_json, line_of, read_yaml
from conformance.worker.adapters import BUILT_IN

FORMAT = 2
MOST_CASES = 2_000_000

_HEADER = """\
# The cells that are known to fail or to be unsupported. `--update-baseline` rewrites this file.
# An update keeps an entry's `reason`, `link` and `flaky: true`, but no comments.
"""
_TEXT_KEYS = (
    "paths",
    "name",
    "defect",
    "because",
    "reason",
    "link",
    "cases",
    "id",
    "message",
    "aspects",
)
_NUMBER = "(?:0|[1-9][0-9]{0,8})"
_NUMBERED = re.compile(rf"(.*)\[({_NUMBER})\]", re.DOTALL)
_RANGES = re.compile(rf"(.*)\[({_NUMBER}(?:[,-]{_NUMBER})+)\]", re.DOTALL)


class _Record(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Extent(_Record, frozen=True):
    """The size of one case's failure: how many values are wrong, the error, and a wrong shape."""

    wrong: int | None = None
    error: float | None = None
    shape: tuple[int, ...] | None = None


class _Item(Extent, frozen=True):
    """A case with its extent, or a case whose id would otherwise be read as `sweep[1-4,7]`."""

    id: str = ""


class Entry(_Record, frozen=True):
    """An accepted outcome, and in the file the cases that share it."""

    verdict: Literal["differs", "mismatch", "error", "crash", "timeout", "unsupported"]
    causes: tuple[Cause, ...] = ()
    aspects: tuple[FailureAspect, ...] = ()
    """What is wrong. An entry without any, as in format 1, matches on the verdict and causes."""
    message: str | None = None
    """The error that is raised, without its numbers, or the arguments that are changed."""
    defect: str | None = None
    unsearched: bool = False
    """No full search was made for the cause of this mismatch, so any cause matches it."""
    because: str | None = None
    """The backend's own reason for not supporting the cases."""
    reason: str | None = None
    link: str | None = None
    flaky: bool = False
    """The cases may also pass, as on another processor."""
    cases: tuple[str | _Item, ...] = ()
    """Only in the file; in memory each case has its own entry."""


class Listing(NamedTuple):
    """What a baseline says of one case."""

    entry: Entry
    extent: Extent = Extent()
    may_pass: bool = False


class _Section(_Record, frozen=True):
    name: str
    entries: tuple[Entry, ...] = ()


class _File(_Record, frozen=True):
    baseline: int
    suite: bool = False
    paths: tuple[str, ...] = ()
    backends: tuple[_Section, ...] = ()


@dataclass
class Baseline:
    entries: dict[str, dict[str, Listing]] = field(default_factory=dict)
    """By backend, then by case."""
    suite: bool = False
    """The baseline was made from the shipped suite."""
    paths: set[str] = field(default_factory=set)
    """The case files and folders that the baseline was made from, relative to its folder."""


def load_baseline(path: Path) -> Baseline:
    file = _read(path)
    baseline, count = Baseline(suite=file.suite, paths=set(file.paths)), 0
    for section_index, section in enumerate(file.backends):
        listed = baseline.entries.setdefault(section.name, {})
        for index, written in enumerate(section.entries):
            place = "backends", section_index, "entries", index
            causes = tuple(cause for cause in ALL_CAUSES if cause in written.causes)
            entry = replace(written, causes=causes, cases=())
            # The built-in backends now support some cases that they declined in format 1.
            may_pass = entry.flaky or (
                file.baseline == 1 and entry.verdict == "unsupported" and _is_built_in(section.name)
            )
            for case, extent in _expand(written.cases):
                if not case:
                    raise _mistake(path, place, "a case lacks its `id`")
                if case in listed:
                    raise _mistake(path, place, f"the case '{case}' is listed twice")
                if (count := count + 1) > MOST_CASES:
                    raise _mistake(path, place, f"over the limit of {MOST_CASES:,} cases")
                listed[case] = Listing(entry, extent, may_pass)
    return baseline


def _is_built_in(backend: str) -> bool:
    return re.split("[,@]", backend.lower())[0] in BUILT_IN


def save_baseline(baseline: Baseline, path: Path) -> None:
    sections = [
        _Section(name, _grouped(listed)) for name, listed in sorted(baseline.entries.items())
    ]
    file = _File(
        FORMAT,
        baseline.suite,
        tuple(sorted(baseline.paths)),
        tuple(section for section in sections if section.entries),
    )
    text = yaml.dump(
        msgspec.to_builtins(file), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=400
    )
    write_atomically(path, (_HEADER + text).encode())


class _Dumper(yaml.CSafeDumper):
    def represent_dict(self, data: Any) -> yaml.MappingNode:
        """Write each case on one line, so that a changed case is one changed line in a diff."""
        is_case = "id" in data
        data = {"id": data["id"], **data} if is_case else data
        return self.represent_mapping("tag:yaml.org,2002:map", data, flow_style=is_case)


_Dumper.add_representer(dict, _Dumper.represent_dict)


def _read(path: Path) -> _File:
    document = read_yaml(path, _TEXT_KEYS)
    if not isinstance(document, dict) or "baseline" not in document:
        raise InputError(f"{path} is not a baseline, which starts with `baseline: {FORMAT}`")
    if (found := document["baseline"]) not in (1, FORMAT):
        raise InputError(f"{path} has format {found!r}, and this release reads 1 and {FORMAT}")
    try:
        return msgspec.convert(as_json(document), _File)
    except msgspec.ValidationError as error:
        raise _mistake(path, *explain_rejection(error, _File)) from None


def _mistake(path: Path, keys: KeyPath, message: str) -> InputError:
    return InputError(f"{path}:{line_of(path, keys)}: {message}")


def _grouped(listed: dict[str, Listing]) -> tuple[Entry, ...]:
    """Return an entry for each distinct outcome and note, failures first."""
    groups: dict[Entry, dict[str, Extent]] = defaultdict(dict)
    for case, listing in listed.items():
        groups[listing.entry][case] = listing.extent
    ordered = sorted(groups, key=lambda entry: (entry.verdict == "unsupported", repr(entry)))
    return tuple(replace(entry, cases=_abridge(groups[entry])) for entry in ordered)


def _abridge(cases: dict[str, Extent]) -> tuple[str | _Item, ...]:
    """Write the numbered cases of one sweep as `sweep[1-4,7]`."""
    sweeps: dict[str, list[int]] = defaultdict(list)
    items: dict[str, str | _Item] = {}
    for name, extent in cases.items():
        if extent != Extent() or _RANGES.fullmatch(name):
            items[name] = _Item(extent.wrong, extent.error, extent.shape, name)
        elif numbered := _NUMBERED.fullmatch(name):
            sweeps[numbered[1]].append(int(numbered[2]))
        else:
            items[name] = name
    for sweep, numbers in sweeps.items():
        runs = groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
        spans = [[number for _, number in run] for _, run in runs]
        words = [f"{span[0]}-{span[-1]}" if len(span) > 1 else f"{span[0]}" for span in spans]
        items[f"{sweep}[{min(numbers)}]"] = f"{sweep}[{','.join(words)}]"
    return tuple(items[key] for key in sorted(items))


def _expand(items: Iterable[str | _Item]) -> Iterator[tuple[str, Extent]]:
    unknown = Extent()
    for item in items:
        if isinstance(item, _Item):
            yield item.id, Extent(item.wrong, item.error, item.shape)
        elif ranges := _RANGES.fullmatch(item):
            for word in ranges[2].split(","):
                ends = [int(end) for end in word.split("-")]
                yield from ((f"{ranges[1]}[{n}]", unknown) for n in range(min(ends), max(ends) + 1))
        else:
            yield item, unknown
