"""`conformance explain`, `probe` and `port`."""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from conformance.cli.options import Json, Timeout, only


def _npy(what: str) -> Any:
    return Option(metavar="FILE.npy", help=what)


def _per_axis(what: str) -> Any:
    return Option(metavar="N[,N]", help=what)


def explain(
    input: Annotated[list[Path], _npy("The input.")],
    kernel: Annotated[list[Path], _npy("The kernel.")],
    output: Annotated[list[Path], _npy("The output to explain. May be repeated.")],
    bias: Annotated[list[Path] | None, _npy("The bias.")] = None,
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
    grad_output: Annotated[list[Path] | None, _npy("For a gradient.")] = None,
    as_json: Json = False,
) -> None:
    """Say why an output that was computed elsewhere differs.

    Exits with 1 if it does, and with 3 if its numbers prove nothing.
    """
    from conformance.cases.tensor_files import read_npy
    from conformance.tools.porting.explain import explain

    given = {"input": input, "kernel": kernel, "bias": bias, "grad_output": grad_output}
    tensors = {
        name: read_npy(only(paths, f"--{name.replace('_', '-')}"))
        for name, paths in given.items()
        if paths
    }
    explain_output = partial(
        explain,
        **tensors,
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
    answers = [explain_output(output=read_npy(path)) for path in output]
    if len(answers) == 1:
        _show(answers[0], as_json)
    else:
        named = (f"{path}: {answer}" for path, answer in zip(output, answers, strict=True))
        _show(answers if as_json else "\n".join(named), as_json)
    raise typer.Exit(min(filter(None, [answer.status for answer in answers]), default=0))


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
    from conformance.tools.porting.probe import probe

    _show(probe(target, _numbers(kernel), timeout=timeout), as_json)


def port(
    path: Annotated[Path, Argument(metavar="CASE.yaml")],
    source: Annotated[
        list[str], Option("--from", metavar="BACKEND", help="The backend whose result is wanted.")
    ],
    target: Annotated[
        list[str], Option("--to", metavar="BACKEND", help="The backend whose call is printed.")
    ],
    k: Annotated[
        str | None, Option("-k", metavar="WORDS", help="Select cases, as for `run`.")
    ] = None,
    case: Annotated[
        list[str] | None, Option(metavar="ID", help="Select one case by its id.")
    ] = None,
    timeout: Timeout = 60,
) -> None:
    """Print the call that makes one backend match another, after running it."""
    from conformance.tools.porting.port import port

    backends = only(source, "--from"), only(target, "--to")
    print(port(path, *backends, k=k, ids=case or (), timeout=timeout), end="")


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
