"""Merge the convolutions that are alike into cases, and write the file."""

import hashlib
import importlib.util
import io
import re
import shlex
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from conformance.cases.builder import build_case
from conformance.cases.case import Layer, MistakeError
from conformance.cases.tensors import TensorReader
from conformance.cases.writer import definition_of, dump_cases
from conformance.errors import InputError
from conformance.reference.dtypes import DTYPES, Array
from conformance.support.text import counted, first_few, printable
from conformance.tools.importing.contents import ConvolutionCall, ModelContents, Skipped
from conformance.tools.importing.padding import fold_pads
from conformance.tools.importing.writing import write_case_file

_LIKELY_BACKENDS = ("torch", "tensorflow", "onnxruntime")
_LONGEST_ID = 200
_SCOPE = "Cases hold the convolutions alone: activations and all other layers are left out."


class SkippedLayerWarning(UserWarning):
    """A model holds a convolution that no case covers."""


class DroppedQuantisationWarning(UserWarning):
    """A model is quantised, and its cases are not."""


@dataclass
class Imported:
    """The cases of one model. Printing it gives the command's summary."""

    source: str
    path: Path | None
    cases: list[dict[str, Any]]
    """Each case's keys, as the file holds them."""
    layers: dict[str, list[str]]
    """By a case's id, the layers that it stands for."""
    skipped: list[Skipped]
    notes: list[str]
    dropped_quantisation: list[str]
    """The layers, nodes or operators that quantise in the model, and that the cases leave out."""

    def skipped_lines(self) -> list[str]:
        return [_printable(f"Skipped {layer}: {reason}") for layer, reason in self.skipped]

    def remarks(self) -> list[str]:
        return [*[_printable(f"Note: {note}") for note in self.notes], *self.skipped_lines()]

    def __str__(self) -> str:
        count = sum(map(len, self.layers.values()))
        headline = f"{counted(len(self.cases), 'case')} from {counted(count, 'convolution')}"
        lines = [_printable(f"Imported {headline} of {self.source}."), _SCOPE, *self.remarks()]
        if self.path is not None:
            installed = [name for name in _LIKELY_BACKENDS if importlib.util.find_spec(name)]
            backends = "".join(f" --backend {name}" for name in installed or _LIKELY_BACKENDS)
            lines.append(f"Next: conformance run {shlex.quote(str(self.path))}{backends}")
        return "\n".join(lines)


@dataclass
class _Group:
    """The calls that one case stands for."""

    layer: Layer
    weights: dict[str, Array]
    pads: dict[str, list[str]] = field(default_factory=dict)
    """By the name of each layer, the pads that were folded into it."""

    def description(self) -> str:
        names = [
            f"{name} (padded by {', '.join(pads)})" if pads else name
            for name, pads in self.pads.items()
        ]
        return _printable(f"Layer{'s' * (len(names) > 1)} {', '.join(names)}.")


def collect_cases(contents: ModelContents, path: Path | None) -> Imported:
    """Make one case for each distinct convolution, and write the cases to `path` if given."""
    groups = _group(contents)
    notes, quantisers = [*dict.fromkeys(contents.notes)], [*dict.fromkeys(contents.quantisers)]
    if quantisers and groups:
        notes.insert(
            0,
            f"the quantisation was dropped ({first_few(quantisers, len(quantisers))}). These cases "
            "are floating-point, so a pass says nothing about the quantised model.",
        )
    imported = Imported(contents.source, path, [], {}, contents.skipped, notes, quantisers)
    if not groups:
        problem = "no convolution that can be imported" if contents.skipped else "no convolution"
        remarks = imported.remarks() if contents.skipped else []
        raise InputError("\n".join([f"{contents.source} has {problem}", *remarks]))
    uses: Counter[str] = Counter()
    weights: dict[str, bytes] = {}
    folder = path and f"{path.stem}.weights"
    for number, group in enumerate(groups, 1):
        name = case_id = _printable(next(iter(group.pads)))[-_LONGEST_ID:]
        while case_id in imported.layers:
            uses[name] += 1
            case_id = f"{name}-{uses[name] + 1}"
        case: dict[str, Any] = {"id": case_id, "description": group.description()}
        if any(before != after for before, after in group.layer.problem.pads):
            case["tags"] = "uneven-padding"
        case |= definition_of(group.layer)
        for key, array in group.weights.items():
            stem = re.sub(r"[^A-Za-z0-9_.-]+", "_", f"{number}-{case_id}")[:100]
            weights[file := f"{folder}/{stem}.{key}.npy"] = _as_npy(array)
            case[key] = {"file": file, "shape": list(array.shape)}
        imported.cases.append(case)
        imported.layers[case_id] = list(group.pads)
    if path is not None:
        header = [
            _printable(f"The convolutions of {contents.source}."),
            _SCOPE,
            *imported.remarks(),
        ]
        write_case_file(path, header, dump_cases(imported.cases), weights)
    return imported


def _group(contents: ModelContents) -> list[_Group]:
    groups: dict[object, _Group] = {}
    for call in contents.convolutions:
        found, pads = fold_pads(call)
        try:
            layer = _layer_of(found)
        except MistakeError as mistake:
            contents.skip(found.name, ": ".join([*map(str, mistake.path[:1]), str(mistake)]))
            continue
        dtype = DTYPES[found.dtype].numpy
        weights = {key: np.ascontiguousarray(array, dtype) for key, array in found.weights.items()}
        digests = [(key, hashlib.sha256(w.tobytes()).digest()) for key, w in weights.items()]
        group = groups.setdefault((layer.problem, *digests), _Group(layer, weights))
        group.pads.setdefault(found.name, [pad for pad in pads if pad != found.name])
    return list(groups.values())


def _layer_of(found: ConvolutionCall) -> Layer:
    """Return a call as a layer. Using the case builder ensures that the written file loads."""
    if found.dtype not in DTYPES or DTYPES[found.dtype].is_integer:
        raise MistakeError((), f"a convolution in {found.dtype} cannot be imported")
    padding = found.padding
    if not isinstance(padding, str) and not any(map(any, padding)):
        padding = "valid"
    definition = {
        "id": "imported",
        "op": "conv-transpose" if found.is_transposed else "conv",
        "input": {"shape": list(found.input_shape)},
        "kernel": {"shape": list(found.kernel_shape)},
        "bias": found.has_bias,
        "stride": list(found.strides),
        "dilation": list(found.dilations),
        "padding": padding if isinstance(padding, str) else list(map(list, padding)),
        "output_padding": list(found.output_padding) or 0,
        "border": found.border,
        "groups": found.groups,
        "dtype": found.dtype,
    }
    case = build_case(definition, TensorReader(Path()))
    if not case.is_valid:
        raise MistakeError((), f"an input of {list(found.input_shape)} is too small for it")
    return case.layers[0]


def _as_npy(array: Array) -> bytes:
    np.save(data := io.BytesIO(), array, allow_pickle=False)
    return data.getvalue()


def _printable(text: str) -> str:
    """Clean a name from the model, which could hold line breaks or terminal control codes."""
    return printable(text, "_")
