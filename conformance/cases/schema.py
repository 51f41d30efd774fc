"""The shape of a case file. The JSON Schema for editors is generated from these types."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from conformance.cases import bounds
from conformance.reference.dtypes import DTypeName
from conformance.reference.geometry import Border, PaddingWord
from conformance.reference.problem import Memory, Op

FillName = Literal[
    "integers", "large-integers", "uniform", "random", "normal", "positive", "wide", "range",
    "ones", "zeros", "impulse", "ramp", "arange", "checkerboard", "sparse", "mirrored",
]  # fmt: skip
KernelName = Literal[
    "box", "gaussian", "sharpen", "laplacian", "emboss", "identity",
    "sobel-x", "sobel-y", "prewitt-x", "prewitt-y", "scharr-x", "scharr-y",
]  # fmt: skip

Count = Annotated[int, Meta(ge=0)]
Step = Annotated[int, Meta(ge=1, le=bounds.AXIS_LENGTH)]
Width = Annotated[int, Meta(ge=0, le=bounds.AXIS_LENGTH)]
Number = int | float
"""An integer stays one until it has been checked, since a float could round it."""
Numbers = Annotated[list[Any], Meta(description="Nested lists of numbers.")]

TEXT_KEYS = frozenset({"id", "description", "tags", "file"})
WORD_KEYS = frozenset(
    {"kernel", "padding", "border", "dtype", "memory", "op", "fill", "layout", "combine"}
)


class _Strict(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True, gc=False):
    pass


class Edit(_Strict):
    """One element to overwrite. A negative index counts from the end."""

    at: list[int]
    value: Number


class TensorSpec(_Strict):
    """A tensor that is generated (`shape`), read (`file`) or typed out (`values`)."""

    shape: list[Count] | None = None
    fill: FillName | Number | None = None
    seed: int | None = None
    file: str | None = None
    values: Numbers | None = None
    layout: str | None = None
    scale: Number = 1.0
    offset: Number = 0.0
    set: list[Edit] = []


class Coverage(_Strict):
    """The number of windows that read some notable pixels."""

    centre: Count | None = None
    center: Count | None = None
    corner: Count | None = None
    min: Count | None = None
    max: Count | None = None


class Expect(_Strict):
    """Facts that are checked against the reference."""

    shape: list[Count] | None = None
    values: Numbers | None = None
    dropped: list[list[Count]] | None = None
    coverage: Numbers | Coverage | None = None
    parameters: Count | None = None
    receptive_field: Step | list[Step] | None = None
    error: bool | None = None


class Settings(_Strict):
    kernel: Numbers | KernelName | TensorSpec | None = None
    bias: bool | list[Number] | TensorSpec | None = None
    stride: Step | list[Step] | None = None
    dilation: Step | list[Step] | None = None
    padding: PaddingWord | Width | list[Width | list[Width]] | None = None
    output_padding: Width | list[Width] | None = None
    border: Border | None = None
    groups: Step | None = None


class LayerSpec(Settings):
    """One layer of a stack. A key that it leaves out is taken from its case."""

    repeat: Annotated[int, Meta(ge=1, le=bounds.LAYERS)] = 1


class CaseSpec(Settings, kw_only=True):
    """One convolution, or one stack of them."""

    id: Annotated[str, Meta(min_length=1, max_length=1000)]
    description: str | None = None
    tags: str | list[str] | None = None
    input: Numbers | TensorSpec
    grad_output: Numbers | TensorSpec | None = None
    op: Op = "conv"
    dtype: DTypeName = "float32"
    memory: Memory = "contiguous"
    layers: Annotated[list[LayerSpec], Meta(min_length=1)] | None = None
    calls: Annotated[int, Meta(ge=1, le=bounds.CALLS)] = 1
    expect: Expect | None = None


class SweepSpec(Struct):
    """The keys that turn one entry into many cases."""

    sweep: dict[str, Any]
    combine: Literal["all", "pairs", "triples"] = "all"
    skip_invalid: bool = False


class File(_Strict):
    """A file of convolution cases."""

    cases: Annotated[list[Any], Meta(min_length=1)]
    format: Literal[1] = 1
    description: str | None = None
    tags: str | list[str] | None = None
    anchors: Annotated[Any, Meta(description="A place to define YAML anchors.")] = None


def json_schema() -> dict[str, Any]:
    (file, case, sweep), definitions = msgspec.json.schema_components(
        [File, CaseSpec, SweepSpec], ref_template="#/$defs/{name}"
    )
    # A sweep may supply any key and put a $variable anywhere, so only its keys can be checked.
    keys = dict.fromkeys(definitions["CaseSpec"]["properties"], True)
    definitions["SweepSpec"] |= {"additionalProperties": False, "required": ["id", "sweep"]}
    definitions["SweepSpec"]["properties"] |= keys
    entry = {"if": {"required": ["sweep"]}, "then": sweep, "else": case}
    definitions["File"]["properties"]["cases"]["items"] = entry
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **file, "$defs": definitions}
