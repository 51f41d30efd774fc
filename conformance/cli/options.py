"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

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
