"""The baseline file: small, sorted and meant for review. docs/ci.md describes it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Literal

import msgspec
import yaml
from msgspec import Struct
from msgspec.structs import replace

from conformance.errors import InputError
from conformance.files import write_atomically
from conformance.meaning.convention import CAUSES, Cause
from conformance.validation import KeyPath, explain_rejection
from conformance.yamlio import line_of, read_yaml

FORMAT = 1
MOST_CASES = 2_000_000

_HEADER = """\
# The cells that are known to fail or to be unsupported. `--update-baseline` rewrites this file.
# An update keeps an entry's `reason`, `link` and `flaky: true`, but no comments.
"""
_TEXT_KEYS = ("paths", "name", "defect", "because", "reason", "link", "cases", "id")
_NUMBER = "(?:0|[1-9][0-9]{0,8})"
_NUMBERED = re.compile(rf"(.*)\[({_NUMBER})\]", re.DOTALL)
_RANGES = re.compile(rf"(.*)\[({_NUMBER}(?:[,-]{_NUMBER})+)\]", re.DOTALL)


class _Record(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class _Verbatim(_Record, frozen=True):
    """An id that would otherwise read as a list of numbered cases."""

    id: str


class Entry(_Record, frozen=True):
    verdict: Literal["differs", "mismatch", "error", "crash", "timeout", "unsupported"]
    causes: tuple[Cause, ...] = ()
    defect: str | None = None
    unsearched: bool = False
    """No full search was made for the cause of this mismatch, so any cause matches it."""
    because: str | None = None
    """The backend's own reason for not supporting the cases."""
    reason: str | None = None
    link: str | None = None
    flaky: bool = False
    """The cases may also pass, as on another processor."""
    cases: tuple[str | _Verbatim, ...] = ()
    """Only in the file; in memory each case has its own entry."""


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
    entries: dict[str, dict[str, Entry]] = field(default_factory=dict)
    """By backend, then by case."""
    suite: bool = False
    """It was made from the shipped suite."""
    paths: set[str] = field(default_factory=set)
    """The case files and folders that it was made from, relative to its own folder."""


def load_baseline(path: Path) -> Baseline:
    file = _read(path)
    baseline, count = Baseline(suite=file.suite, paths=set(file.paths)), 0
    for section_index, section in enumerate(file.backends):
        listed = baseline.entries.setdefault(section.name, {})
        for index, written in enumerate(section.entries):
            place = "backends", section_index, "entries", index
            causes = tuple(cause for cause in CAUSES if cause in written.causes)
            entry = replace(written, causes=causes, cases=())
            for case in _expand(written.cases):
                if case in listed:
                    raise _mistake(path, place, f"the case '{case}' is listed twice")
                if (count := count + 1) > MOST_CASES:
                    raise _mistake(path, place, f"over the limit of {MOST_CASES:,} cases")
                listed[case] = entry
    return baseline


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
    # One case or sweep to a line, so that a change of one is a change of one line.
    text = yaml.safe_dump(msgspec.to_builtins(file), sort_keys=False, allow_unicode=True, width=100)
    write_atomically(path, (_HEADER + text).encode())


def _read(path: Path) -> _File:
    document = read_yaml(path, _TEXT_KEYS)
    if not isinstance(document, dict) or "baseline" not in document:
        raise InputError(f"{path} is not a baseline, which starts with `baseline: {FORMAT}`")
    if (found := document["baseline"]) != FORMAT:
        raise InputError(f"{path} has format {found!r}, and this release reads format {FORMAT}")
    try:
        return msgspec.convert(document, _File)
    except msgspec.ValidationError as error:
        raise _mistake(path, *explain_rejection(error, _File)) from None


def _mistake(path: Path, keys: KeyPath, message: str) -> InputError:
    return InputError(f"{path}:{line_of(path, keys)}: {message}")


def _grouped(listed: dict[str, Entry]) -> tuple[Entry, ...]:
    """Return an entry for each distinct outcome and note, failures first."""
    groups: dict[Entry, list[str]] = defaultdict(list)
    for case, entry in listed.items():
        groups[entry].append(case)
    ordered = sorted(groups, key=lambda entry: (entry.verdict == "unsupported", repr(entry)))
    return tuple(replace(entry, cases=_abridge(groups[entry])) for entry in ordered)


def _abridge(ids: Iterable[str]) -> tuple[str | _Verbatim, ...]:
    """Write the numbered cases of one sweep as `sweep[1-4,7]`."""
    sweeps: dict[str, list[int]] = defaultdict(list)
    items: dict[str, str | _Verbatim] = {}
    for name in ids:
        if numbered := _NUMBERED.fullmatch(name):
            sweeps[numbered[1]].append(int(numbered[2]))
        else:
            items[name] = _Verbatim(name) if _RANGES.fullmatch(name) else name
    for sweep, numbers in sweeps.items():
        runs = groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
        spans = [[number for _, number in run] for _, run in runs]
        words = [f"{span[0]}-{span[-1]}" if len(span) > 1 else f"{span[0]}" for span in spans]
        items[f"{sweep}[{min(numbers)}]"] = f"{sweep}[{','.join(words)}]"
    return tuple(items[key] for key in sorted(items))


def _expand(items: Iterable[str | _Verbatim]) -> Iterator[str]:
    for item in items:
        if isinstance(item, _Verbatim):
            yield item.id
        elif ranges := _RANGES.fullmatch(item):
            for word in ranges[2].split(","):
                ends = [int(end) for end in word.split("-")]
                yield from (f"{ranges[1]}[{n}]" for n in range(min(ends), max(ends) + 1))
        else:
            yield item
