"""Turn a model's convolutions into cases. A framework is imported only to read its own model."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from conformance.cases.loader import SUFFIXES
from conformance.errors import UsageError
from conformance.tools.importing.cases import (
    DroppedQuantisationWarning,
    Imported,
    SkippedLayerWarning,
    collect_cases,
)
from conformance.tools.importing.contents import ModelContents
from conformance.tools.importing.inputs import RequestedSizes
from conformance.tools.importing.readers import read_model
from conformance.tools.importing.writing import check_case_file

__all__ = ["DroppedQuantisationWarning", "Imported", "SkippedLayerWarning", "import_model"]


def import_model(
    model: Any,
    example_input: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    weights: bool = False,
    dims: Mapping[str, int] | None = None,
    shapes: Mapping[str, Sequence[int]] | Sequence[int] | None = None,
) -> Imported:
    """Make one case for each distinct convolution, and write them to `out` if it is given.

    `model` is an ONNX file or `ModelProto`, a `torch.nn.Module` or a Keras model. PyTorch needs
    `example_input`: a tensor, a tuple of arguments or a dict of keyword arguments. The others
    declare their inputs, and take dynamic dimensions from the example, from `dims` (by the
    dimension's name) or from `shapes` (by the input's name). `weights` saves the real kernels and
    biases beside `out`. The model is left as it was.
    """
    path = None if out is None else Path(out)
    if path is not None and path.suffix.lower() not in SUFFIXES:
        raise UsageError(f"cases are written to a .yaml file, not to {path}")
    if weights and path is None:
        raise UsageError("weights are saved beside the case file, so they need `out`")
    if path is not None:
        check_case_file(path)
    contents = ModelContents(wants_weights=weights)
    read_model(model, example_input, RequestedSizes(dims or {}, shapes or {}), contents)
    imported = collect_cases(contents, path)
    if imported.dropped_quantisation:
        warnings.warn(imported.remarks()[0], DroppedQuantisationWarning, stacklevel=2)
    if imported.skipped:
        warnings.warn("\n".join(imported.skipped_lines()), SkippedLayerWarning, stacklevel=2)
    return imported
