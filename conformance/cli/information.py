"""`conformance backends` and `conformance schema`."""

import json
from collections.abc import Callable

from conformance.cli.options import Backends, Json


def backends(backend: Backends = None, as_json: Json = False) -> None:
    """Show what is installed, with versions and conventions."""
    import msgspec

    from conformance.backends.pool import Pool
    from conformance.backends.spec import parse_specs
    from conformance.results.schema import BackendRecord
    from conformance.running.collecting import backend_record
    from conformance.worker.adapters import BUILT_IN
    from conformance.worker.loading import entry_points

    found: list[BackendRecord] = []
    specs = parse_specs(backend or [*BUILT_IN, *entry_points()])
    for start in range(0, len(specs), 4):  # A few at a time: each framework takes its memory.
        with Pool(specs[start : start + 4]) as pool:
            pool.wait_until_idle()
            found += map(backend_record, pool.workers)
    if as_json:
        print(json.dumps(msgspec.to_builtins(found), indent=2))
        return
    width = max(len(entry.name) for entry in found)
    for entry in found:
        if entry.declaration is None:
            print(f"{entry.name:{width}}  unavailable: {entry.unavailable}")
            continue
        declared = entry.declaration.conventions.changes()
        for key, convention in entry.declaration.added_conventions().items():
            declared |= {f"{key} {name}": value for name, value in convention.changes().items()}
        conventions = ", ".join(f"{name}: {json.dumps(value)}" for name, value in declared.items())
        print(
            f"{entry.name:{width}}  {entry.version or '-':12}  {conventions or 'as the reference'}"
        )


def schema() -> None:
    """Print the JSON Schema of case files, for editors."""
    from conformance.cases.schema import json_schema

    print(json.dumps(json_schema(), indent=2))


def header() -> None:
    """Print the C header for `--backend lib.so:symbol`."""
    from conformance.worker.native import HEADER

    print(HEADER.read_text("utf-8"), end="")


COMMANDS: dict[str, Callable[..., None]] = {
    "backends": backends,
    "schema": schema,
    "header": header,
}
