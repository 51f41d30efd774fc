"""`conformance explain`, `probe` and `port`."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from conformance.cli.options import Json, Timeout


def _npy(what: str) -> Any:
    return Option(metavar="FILE.npy", help=what)


def _per_axis(what: str) -> Any:
    return Option(metavar="N[,N]", help=what)


def explain(
    input: Annotated[Path, _npy("The input.")],
    kernel: Annotated[Path, _npy("The kernel.")],
    output: Annotated[Path, _npy("The output to explain.")],
    bias: Annotated[Path | None, _npy("The bias.")] = None,
    stride: Annotated[str | None, _per_axis("Default: inferred from the shapes.")] = None,
    padding: Annotated[
        str | None,
        Option(metavar="PADDING", help="A word, N, N,N or [[T,B],[L,R]]. Default: inferred."),
    ] = None,
    dilation: Annotated[str | None, _per_axis("Default: 1.")] = None,
    groups: Annotated[int | None, Option(metavar="N", help="Default: inferred.")] = None,
    border: Annotated[str | None, Option(metavar="NAME", help="Default: zeros.")] = None,
    layout: Annotated[
        str | None, Option(metavar="AXES", help="Of input and output, as in nhwc.")
    ] = None,
    kernel_layout: Annotated[str | None, Option(metavar="AXES", help="As in hwio.")] = None,
    op: Annotated[str, Option("--op", metavar="OP", help="As in a case file.")] = "conv",
    output_padding: Annotated[str | None, _per_axis("For conv-transpose.")] = None,
    grad_output: Annotated[Path | None, _npy("For a gradient.")] = None,
    as_json: Json = False,
) -> None:
    """Say why an output that was computed elsewhere differs. Exits with 1 if it does."""
    from conformance.casefile.files import read_npy
    from conformance.porting.explain import explain

    explanation = explain(
        read_npy(input),
        read_npy(kernel),
        read_npy(output),
        bias=bias and read_npy(bias),
        grad_output=grad_output and read_npy(grad_output),
        stride=_numbers(stride),
        padding=_numbers(padding),
        dilation=_numbers(dilation),
        output_padding=_numbers(output_padding),
        groups=groups,
        border=border,
        layout=layout,
        kernel_layout=kernel_layout,
        op=op,
    )
    _show(explanation, as_json)
    raise typer.Exit(0 if explanation.verdict == "agree" else 1)


def probe(
    target: Annotated[
        str,
        Argument(
            help="A function f(image, kernel), such as scipy.ndimage:correlate, or a backend."
        ),
    ],
    kernel: Annotated[str, Option(metavar="HxW", help="An even kernel shows the anchor.")] = "4x4",
    timeout: Timeout = 60,
    as_json: Json = False,
) -> None:
    """Measure a black box's flip, padding, border, stride and integer behaviour."""
    from conformance.porting.probe import probe

    _show(probe(target, _numbers(kernel), timeout=timeout), as_json)


def port(
    path: Annotated[Path, Argument(metavar="CASE.yaml")],
    source: Annotated[str, Option("--from", metavar="BACKEND", help="Whose result is wanted.")],
    target: Annotated[str, Option("--to", metavar="BACKEND", help="Whose call is printed.")],
    k: Annotated[
        str | None, Option("-k", metavar="WORDS", help="Select cases, as for `run`.")
    ] = None,
    case: Annotated[
        list[str] | None, Option(metavar="ID", help="Select one case by its id.")
    ] = None,
    timeout: Timeout = 60,
) -> None:
    """Print the call that makes one backend match another, after running it."""
    from conformance.porting.port import port

    print(port(path, source, target, k=k, ids=case or (), timeout=timeout), end="")


def _numbers(text: str | None) -> Any:
    """Read `2`, `2x1`, `2,1` and `[[0,1],[0,1]]`. A word is left as it is."""
    if text is None:
        return None
    listed = re.sub(r"(?<=\d)\s*[xX ]\s*(?=\d)", ",", text).replace("(", "[").replace(")", "]")
    try:
        values = json.loads(f"[{listed}]")
    except (ValueError, RecursionError):
        return text
    return values[0] if len(values) == 1 else values


def _show(answer: Any, as_json: bool) -> None:
    import msgspec

    print(msgspec.json.encode(answer).decode() if as_json else answer)


COMMANDS: dict[str, Callable[..., None]] = {"explain": explain, "probe": probe, "port": port}
