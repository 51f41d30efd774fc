"""Join results into one matrix: shards into one column, and environments side by side."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from conformance import __version__
from conformance.errors import InputError
from conformance.results.pictures import Gallery, merge_galleries
from conformance.results.schema import BackendRecord, CaseRecord, Cell, Results
from conformance.results.versions import age_of

# The shards of one CI job land on whatever machines are free.
_FACTS_OF_THE_MACHINE = ("cpu", "threads")


@dataclass
class _Column:
    backend: BackendRecord
    cells: dict[str, Cell] = field(default_factory=dict)

    def takes(self, backend: BackendRecord, cells: list[Cell]) -> bool:
        return (
            _identity(backend) == _identity(self.backend)
            and not set(backend.shards) & set(self.backend.shards)
            and not any(cell.case in self.cells for cell in cells)
        )

    def absorb(self, other: BackendRecord) -> None:
        own = self.backend
        own.selected += other.selected
        own.times_broken += other.times_broken
        own.shards = tuple(sorted(own.shards + other.shards))
        own.stale = tuple(sorted({*own.stale, *other.stale}))
        own.unavailable = own.unavailable or other.unavailable
        for name, value in other.facts.items():
            values = {*own.facts.get(name, value).split(" | "), *value.split(" | ")}
            own.facts = own.facts | {name: " | ".join(sorted(values))}


def join(parts: Mapping[str, Results], older: Collection[str] = ()) -> Results:
    """Return the parts as one, not yet decided. Their keys name them in messages.

    The columns of one backend go from old to new, and those that `older` names go first.
    """
    cases = _cases(parts)
    columns: list[_Column] = []
    placed = [
        (part, backend, _place(backend, part.column(backend), columns).backend)
        for part in parts.values()
        for backend in part.backends
    ]
    _tell_apart([column.backend for column in columns])
    names = list(dict.fromkeys(column.backend.name for column in columns))
    columns.sort(key=lambda c: (names.index(c.backend.name), *age_of(c.backend, older)))
    galleries = [(_pictures(part, old), {new.name: new.environment}) for part, old, new in placed]
    return Results(
        format=1,
        backends=[column.backend for column in columns],
        cases=cases,
        cells=[
            replace(cell, environment=column.backend.environment)
            for case in cases
            for column in columns
            if (cell := column.cells.get(case.id))
        ],
        version=__version__,
        interrupted=any(part.interrupted for part in parts.values()),
        defects=list({d.id: d for part in parts.values() for d in part.defects}.values()),
        gallery=merge_galleries(galleries),
    )


def set_environment(results: Results, name: str) -> None:
    """Name the environment of one run's columns, before the gate decides."""
    if not name:
        return
    labels = {
        b.environment: f"{name}, {b.environment}".removesuffix(", ") for b in results.backends
    }
    for backend in results.backends:
        backend.environment = labels[backend.environment]
    for index, cell in enumerate(results.cells):
        results.cells[index] = replace(cell, environment=labels[cell.environment])
    given = {backend.name: backend.environment for backend in results.backends}
    results.gallery = merge_galleries([(results.gallery, given)])


def _cases(parts: Mapping[str, Results]) -> list[CaseRecord]:
    """Return each case once, with those of shards back in the order of a whole run."""
    found: dict[str, tuple[tuple[int, int], str, CaseRecord]] = {}
    first_shard = next((n for n, part in enumerate(parts.values()) if part.shards), 0)
    for number, (source, part) in enumerate(parts.items()):
        index, step = part.shards[0] if len(part.shards) == 1 else (0, 1)
        for turn, case in enumerate(part.cases):
            place = first_shard if part.shards else number, turn * step + index
            _, origin, known = found.setdefault(case.id, (place, source, replace(case)))
            if known.digest != case.digest:
                raise InputError(
                    f"{origin} and {source} ran different data for the case '{case.id}', so they "
                    "cannot be merged. Run both from the same case files and the same release."
                )
            known.unmet = tuple(dict.fromkeys(known.unmet + case.unmet))
            known.shipped &= case.shipped
    return [case for _, _, case in sorted(found.values(), key=lambda entry: entry[0])]


def _place(backend: BackendRecord, cells: list[Cell], columns: list[_Column]) -> _Column:
    if column := next((column for column in columns if column.takes(backend, cells)), None):
        column.absorb(backend)
    else:
        columns.append(column := _Column(replace(backend)))
    column.cells.update((cell.case, cell) for cell in cells)
    return column


def _pictures(part: Results, backend: BackendRecord) -> Gallery:
    key = backend.name, backend.environment
    own = [p for p in part.gallery.pictures if (p.backend, p.environment) == key]
    return replace(part.gallery, pictures=own)


def _identity(backend: BackendRecord) -> tuple[object, ...]:
    facts = {k: v for k, v in backend.facts.items() if k not in _FACTS_OF_THE_MACHINE}
    library = backend.library, backend.version, backend.declaration, facts
    cut = backend.selection, {total for _, total in backend.shards}
    return backend.name, backend.environment, library, cut, backend.strict, backend.require


def _tell_apart(backends: list[BackendRecord]) -> None:
    """Give columns that share a label an environment: the version, a fact, or else a number."""
    for alike in _sharing_a_label(backends):
        if len({backend.version for backend in alike}) > 1:
            _extend(alike, (backend.version or "no version" for backend in alike))
    for fact in sorted({name for backend in backends for name in backend.facts} - {"cpu"}):
        for alike in _sharing_a_label(backends):
            if len({backend.facts.get(fact) for backend in alike}) > 1:
                _extend(alike, (f"{fact} {b.facts.get(fact, 'unknown')}" for b in alike))
    while groups := _sharing_a_label(backends):
        _extend(groups[0], (f"run {number + 1}" for number in range(len(groups[0]))))


def _sharing_a_label(backends: list[BackendRecord]) -> list[list[BackendRecord]]:
    groups: dict[str, list[BackendRecord]] = defaultdict(list)
    for backend in backends:
        groups[backend.label].append(backend)
    return [group for group in groups.values() if len(group) > 1]


def _extend(backends: list[BackendRecord], words: Iterable[str]) -> None:
    for backend, word in zip(backends, words, strict=True):
        backend.environment = f"{backend.environment}, {word}" if backend.environment else word
