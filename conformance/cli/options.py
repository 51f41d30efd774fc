"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, TypeVar

from typer import Option

from conformance.errors import UsageError

T = TypeVar("T")

Backends = Annotated[
    list[str] | None,
    Option(
        "--backend",
        "-b",
        metavar="BACKEND",
        help="NAME, FILE.py:FUNCTION, MODULE:FUNCTION, any of those @PYTHON, or exec:COMMAND. "
        "May be repeated. Default: SciPy's two, OpenCV, PyTorch and TensorFlow.",
    ),
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to write to.")]
Timeout = Annotated[float, Option(metavar="SECONDS", help="The time limit of one call.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Junit = Annotated[Path | None, Option(metavar="FILE", help="Also write JUnit XML.")]
Markdown = Annotated[
    Path | None, Option(metavar="FILE", help="Also write a Markdown summary for a pull request.")
]
Require = Annotated[
    float | None,
    Option(
        min=0,
        max=100,
        metavar="PERCENT",
        help="Fail a backend if less than this percentage of the cases is judged. "
        "Replaces the default checks of coverage.",
    ),
]


def only(values: list[T], option: str) -> T:
    """Return an option's one value. Typer would silently keep the last of several."""
    if len(values) > 1:
        raise UsageError(f"{option} is given {len(values)} times; give it once")
    return values[0]
