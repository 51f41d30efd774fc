"""Write each failure as a case file and as a script that needs only NumPy and the library."""

from pathlib import Path

from conformance.backends.pool import Pool
from conformance.cases.writer import definition_of, dump_cases
from conformance.support.files import checksum, write_beside_edits
from conformance.tools.fuzzing.triage import Failure
from conformance.tools.reproduction import reproduction


def write_failure(pool: Pool, failure: Failure, folder: Path) -> Path:
    """Write the two files, and return the case file's path."""
    cell = failure.cell
    label = cell.defect or "-".join(cell.causes) or cell.verdict
    case = failure.parameters.case()
    definition = definition_of(case.layers[0]) | ({"calls": case.calls} if case.calls > 1 else {})
    # Named by content, so that a later run neither overwrites another finding nor repeats this one.
    name = f"{label}-{checksum(repr(definition).encode())}"
    summary = f"Found by fuzzing {cell.backend}. {failure.description}"
    # A plain script has no guard pages or poison, and would pass.
    needs_guards = cell.has_fault_cause and cell.aspect != "repeatability"
    script = None if needs_guards else reproduction(pool, case, summary)

    def texts(name: str) -> dict[str, str]:
        cases = dump_cases([{"id": name, "description": summary, **definition}])
        return {".yaml": cases} | ({".py": script} if script else {})

    return folder / f"{write_beside_edits(folder, name, texts)}.yaml"
