"""`conformance defects`."""

from collections.abc import Callable
from typing import Annotated

from typer import Argument, Option

from conformance.errors import IncompleteError, UsageError, suggest


def defects(
    name: Annotated[
        str | None, Argument(metavar="[ID]", help="Print this defect's stand-alone script.")
    ] = None,
    backend: Annotated[
        str | None,
        Option("--backend", "-b", metavar="BACKEND", help="Default: the one it was seen on."),
    ] = None,
    example: Annotated[int, Option(min=1, metavar="N", help="Which of its examples.")] = 1,
) -> None:
    """List the libraries' known defects, or print a script that shows one."""
    from conformance.analysis.defects import known_defects
    from conformance.backends.pool import Pool
    from conformance.backends.spec import parse_spec
    from conformance.tools.reproduction import reproduction

    known = known_defects()
    if name is None:
        width = max(map(len, known))
        for defect in known.values():
            print(f"{defect.id:{width}}  {' '.join(defect.backends)}")
        return
    if name not in known:
        raise UsageError(f"there is no known defect '{name}'. {suggest(name, known)}")
    defect, cases = known[name], known[name].cases()
    if example > len(cases):
        raise UsageError(f"{name} has no example {example}; the last is {len(cases)}")
    with Pool([parse_spec(backend or defect.backends[0])]) as pool:
        pool.require_available()
        summary = f"{name}: {defect.reason} This script fails where the defect is present."
        script = reproduction(pool, cases[example - 1], summary)
    if script is None:
        raise IncompleteError("the backend declines this example, so there is no script")
    print(script, end="")


COMMANDS: dict[str, Callable[..., None]] = {"defects": defects}
