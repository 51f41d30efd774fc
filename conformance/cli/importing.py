"""`conformance import`."""

import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from conformance.errors import UsageError


def import_(
    model: Annotated[Path, Argument(metavar="MODEL", help="An ONNX file.")],
    out: Annotated[Path, Option(metavar="CASES.yaml", help="The case file to write.")],
    weights: Annotated[
        bool, Option("--weights", help="Save the real kernels and biases beside the case file.")
    ] = False,
    dim: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=SIZE",
            help="The size of a dynamic dimension. May be repeated. "
            "Default: 1 for the batch, 224 for others, 32 in a volume.",
        ),
    ] = None,
    shape: Annotated[
        list[str] | None,
        Option(metavar="[INPUT=]1x3x224x224", help="An input's whole shape. May be repeated."),
    ] = None,
) -> None:
    """Write one case for each distinct convolution in a model.

    For a PyTorch or Keras model, call conformance.import_model from Python.
    """
    from conformance.tools.importing import (
        DroppedQuantisationWarning,
        SkippedLayerWarning,
        import_model,
    )

    dims, shapes = dict(map(_parse_dim, dim or ())), dict(map(_parse_shape, shape or ()))
    with warnings.catch_warnings():
        for printed in DroppedQuantisationWarning, SkippedLayerWarning:
            warnings.simplefilter("ignore", printed)
        print(import_model(model, out=out, weights=weights, dims=dims, shapes=shapes))


def _parse_dim(text: str) -> tuple[str, int]:
    if not (parts := re.fullmatch(r"(.+)=(\d{1,18})", text)):
        raise UsageError(f"--dim takes NAME=SIZE, as in height=256, not '{text}'")
    return parts[1], int(parts[2])


def _parse_shape(text: str) -> tuple[str, list[int]]:
    name, _, sizes = text.rpartition("=")
    if not re.fullmatch(r"\d{1,18}([x,]\d{1,18})*", sizes):
        raise UsageError(f"--shape takes sizes, as in 1x3x224x224 or image=1x3x64x64, not '{text}'")
    return name, [int(size) for size in re.split("[x,]", sizes)]


COMMANDS: dict[str, Callable[..., None]] = {"import": import_}
