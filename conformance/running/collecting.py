"""Turn finished rows, and the backends that made them, into results."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from conformance import __version__
from conformance.analysis.defects import known_defects
from conformance.backends.backend import Backend
from conformance.backends.provenance import machine_facts
from conformance.results.schema import BackendRecord, CaseRecord, Cell, Results


class FinishedRow(NamedTuple):
    """One case's record, with a cell for each backend that finished the case."""

    record: CaseRecord
    cells: list[Cell]


def results_of(backends: Iterable[Backend], rows: Sequence[FinishedRow]) -> Results:
    """Return results that have no pictures, and that the gate has not decided yet."""
    cells = [cell for row in rows for cell in row.cells]
    defects = sorted({cell.defect for cell in cells if cell.defect})
    return Results(
        format=1,
        backends=list(map(backend_record, backends)),
        cases=[row.record for row in rows],
        cells=cells,
        version=__version__,
        defects=[known_defects()[name].record() for name in defects],
    )


def backend_record(backend: Backend) -> BackendRecord:
    """Describe a backend for the results. One that never started has only a name and a reason."""
    name, greeting = backend.spec.name, backend.greeting
    if greeting is None:
        return BackendRecord(name=name, version="", unavailable=backend.unavailable)
    return BackendRecord(
        name=name,
        version=greeting.version,
        library=greeting.library,
        declaration=backend.declaration,
        facts=machine_facts() | greeting.facts,
        unavailable=backend.unavailable,
        times_broken=backend.times_broken,
        in_python=callable(backend.spec.target),
    )
