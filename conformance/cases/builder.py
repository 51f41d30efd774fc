"""Check one case's keys against each other, and work out its problems."""

import math
from typing import Any, get_args

import msgspec
import numpy as np
from msgspec.structs import replace

from conformance.cases import bounds, schema
from conformance.cases.bare_shapes import refuse_bare_shapes
from conformance.cases.case import DEFAULT_FILL, Case, Fill, Layer, MistakeError
from conformance.cases.tensors import ShapedSource, TensorReader, numbers
from conformance.errors import InputError
from conformance.reference.dtypes import DTYPES
from conformance.reference.geometry import Axis, Pad, PaddingWord
from conformance.reference.problem import AXIS_NAMES, Problem, Shape
from conformance.reference.tensors import ROLES
from conformance.support.text import counted
from conformance.support.validation import KeyPath, explain_rejection
from conformance.support.yamlio import as_json

_SPELLINGS = {"same-upper": "same", "constant": "zeros", "zero": "zeros", "edge": "replicate"}
_SPELLINGS |= {"wrap": "circular", "double": "float64", "half": "float16"}
_PADDING_WORDS = get_args(PaddingWord)


def build_case(definition: Any, tensors: TensorReader, **origin: Any) -> Case:
    """Check one entry of a case file and return its case, or raise MistakeError.

    `origin` holds the fields that the file gives to all its cases.
    """
    try:
        spec = msgspec.convert(spelled := definition, schema.CaseSpec)
    except msgspec.ValidationError:
        try:
            spec = msgspec.convert(spelled := _respell(definition), schema.CaseSpec, strict=False)
        except msgspec.ValidationError as error:
            raise MistakeError(*explain_rejection(error, schema.CaseSpec)) from None
    if spec.op != "conv" and DTYPES[spec.dtype].is_integer:
        raise MistakeError(("dtype",), f"{spec.op} needs a floating-point dtype")
    if "expect" in spelled:
        _refuse_blanks(spelled["expect"], ("expect",))
    if spec.expect is not None:
        _check_expect(spec.expect, spec.op)
    tags = tuple(dict.fromkeys((*origin.pop("tags", ()), *tags_of(spec.tags))))
    layers = _layers(spec, tensors)
    description = (spec.description or "").strip()
    return Case(
        spec.id, layers, as_json(definition), spec.expect, spec.calls, description, tags, **origin
    )


def _refuse_blanks(expected: Any, path: KeyPath) -> None:
    if expected is None or expected == {}:
        raise MistakeError(
            path, "this key has no value, so it would check nothing. Give it a value or remove it."
        )
    if isinstance(expected, dict):
        for key, value in expected.items():
            _refuse_blanks(value, (*path, key))


def _check_expect(expect: schema.Expect, op: str) -> None:
    if expect.error and replace(expect, error=None, parameters=None) != schema.Expect():
        raise MistakeError(
            ("expect", "error"),
            "an invalid problem has no output to check. "
            "Remove `error`, or the keys that describe the output.",
        )
    for key in "values", "coverage":
        if isinstance(nested := getattr(expect, key), list):
            numbers(nested, DTYPES["float64"], ("expect", key))
    if op != "conv" and (expect.coverage or expect.receptive_field):
        raise MistakeError(("expect",), "`coverage` and `receptive_field` need `op: conv`")


def tags_of(tags: str | list[str] | None) -> list[str]:
    return tags.replace(",", " ").split() if isinstance(tags, str) else tags or []


def _respell(value: Any, path: KeyPath = ()) -> Any:
    """Normalise the spelling of words, so that `SAME_LOWER` becomes `same-lower`.

    To keep loading fast, this runs only on a case that the schema has rejected.
    """
    key = path[-1] if path else None
    if isinstance(value, dict):
        return {name: _respell(item, (*path, name)) for name, item in value.items()}
    if key == "bias" and isinstance(value, int | float) and not isinstance(value, bool):
        raise MistakeError(
            path, f"give `true`, or a list such as [{value}], with one number for each filter"
        )
    if isinstance(value, list) and key not in ("values", "coverage", "input", "kernel", "bias"):
        return [_respell(v, (*path, n) if key == "layers" else path) for n, v in enumerate(value)]
    if isinstance(value, str) and key in schema.WORD_KEYS:
        word = value.strip().lower().replace("_", "-").replace(" ", "-")
        return (
            int(word)
            if word.isascii() and word.isdigit() and len(word) < 20
            else _SPELLINGS.get(word, word)
        )
    if isinstance(value, list) and key == "bias":
        return [_respell(item) for item in value]
    return float(value) if isinstance(value, float) else value


def _layers(spec: schema.CaseSpec, tensors: TensorReader) -> tuple[Layer, ...]:
    stack: list[tuple[schema.Settings, KeyPath]] = [(spec, ())]
    if spec.layers is not None:
        if spec.kernel is not None:
            raise MistakeError(("kernel",), "give `kernel` or `layers`, not both")
        if spec.op.startswith("grad"):
            raise MistakeError(
                ("layers",),
                "a gradient case has only one layer. Give `kernel` instead of `layers`.",
            )
        if (count := sum(layer.repeat for layer in spec.layers)) > bounds.LAYERS:
            raise MistakeError(
                ("layers",), f"there are {count:,} layers; the limit is {bounds.LAYERS:,}"
            )
        stack = [
            (_inherit(layer, spec), ("layers", index))
            for index, layer in enumerate(spec.layers)
            for _ in range(layer.repeat)
        ]
    dtype, layers, image = DTYPES[spec.dtype], [], None
    is_transposed = spec.op == "conv-transpose"
    for settings, key in stack:
        if settings.kernel is None:
            raise MistakeError(key, "the key 'kernel' is missing")
        leading = "io" if is_transposed else "oi"
        kernel = tensors.read(settings.kernel, (*key, "kernel"), dtype.weights, leading)
        if image is None:
            taken = kernel.shape[0] if is_transposed else kernel.shape[1] * (settings.groups or 1)
            image = tensors.read(
                spec.input, ("input",), dtype, "nc", None if kernel.is_plane else taken
            )
            refuse_bare_shapes(spec, settings, key, image, kernel)
        layers.append(_layer(spec, settings, key, image, kernel, tensors))
        if not layers[-1].problem.is_valid:
            break
        image = ShapedSource(layers[-1].problem.output_shape, DEFAULT_FILL)
    if sum(layer.problem.products for layer in layers[1:]) > bounds.PRODUCTS:
        raise MistakeError(
            ("layers",), f"the stack is too large; the limit is {bounds.PRODUCTS:,} multiplications"
        )
    return tuple(layers)


def _inherit(layer: schema.LayerSpec, spec: schema.CaseSpec) -> schema.Settings:
    own = {name: getattr(layer, name) for name in schema.Settings.__struct_fields__}
    return schema.Settings(**{k: getattr(spec, k) if v is None else v for k, v in own.items()})


def _layer(
    spec: schema.CaseSpec,
    settings: schema.Settings,
    key: KeyPath,
    image: ShapedSource,
    kernel: ShapedSource,
    tensors: TensorReader,
) -> Layer:
    _check_ranks(image, kernel, key)
    is_transposed, inputs = spec.op == "conv-transpose", image.shape[1]
    groups = settings.groups or 1
    if kernel.is_plane and inputs > 1 and settings.groups in (None, inputs):
        groups, kernel = inputs, _for_each_channel(kernel, inputs)
    _check_channels(inputs, kernel.shape, groups, is_transposed, key)
    problem = Problem(
        batch=image.shape[0],
        channels=kernel.shape[1] * groups,
        filters=kernel.shape[0],
        axes=_axes(settings, key, image.shape[2:], kernel.shape[2:], is_transposed),
        groups=groups,
        op=spec.op,
        padding=_word(settings.padding),
        border=settings.border or "zeros",
        dtype=spec.dtype,
        memory=spec.memory,
        bias=settings.bias not in (None, False),
    )
    if is_transposed and problem.border != "zeros":
        raise MistakeError((*key, "border"), "a transposed convolution crops, so it has no border")
    if problem.is_gradient and problem.bias:
        raise MistakeError(("bias",), "a gradient does not depend on the bias; leave it out")
    try:
        bounds.check_problem(problem)
    except InputError as error:
        raise MistakeError(key or ("input",), str(error)) from None
    sources = {"input": image.source, "kernel": kernel.source}
    for name, role in ROLES.items():  # The shapes of the other tensors follow from the problem.
        given = getattr(settings if hasattr(settings, name) else spec, name)
        if name not in sources and isinstance(given, list | schema.TensorSpec):
            if not role.is_used(problem):
                raise MistakeError((name,), f"`op: {spec.op}` does not take this tensor")
            shape, dtype = role.shape(problem), role.dtype(problem)
            sources[name] = tensors.read_like(given, (*key, name), dtype, shape)
    return Layer(problem, sources)


def _check_ranks(image: ShapedSource, kernel: ShapedSource, key: KeyPath) -> None:
    if len(image.shape) == len(kernel.shape):
        return
    if image.is_ambiguous:
        raise MistakeError(
            ("input",),
            "three axes are ambiguous beside this kernel; add `layout: chw`, `hwc` or `nhw`",
        )
    hint = ". Without a `layout`, a kernel of three axes is read as O,I,L." * kernel.is_ambiguous
    ranks = f"the kernel is {len(kernel.shape) - 2}-D and the input {len(image.shape) - 2}-D"
    raise MistakeError((*key, "kernel"), ranks + hint)


def _for_each_channel(kernel: ShapedSource, channels: int) -> ShapedSource:
    """Repeat a one-plane kernel so that it filters each channel alone, as in image processing."""
    shape = (channels, *kernel.shape[1:])
    if isinstance(kernel.source, Fill):
        return ShapedSource(shape, kernel.source)
    if math.prod(shape) > bounds.TENSOR_ELEMENTS:
        raise MistakeError(
            ("kernel",),
            f"repeated for each channel, the kernel would have the shape {list(shape)}; "
            f"the limit is {bounds.TENSOR_ELEMENTS:,} elements",
        )
    return ShapedSource(shape, np.repeat(kernel.source, channels, axis=0))


def _check_channels(
    inputs: int, kernel: Shape, groups: int, is_transposed: bool, key: KeyPath
) -> None:
    if inputs % groups or kernel[0] % groups:
        counts = f"the input's {inputs} channels and the kernel's first axis, {kernel[0]}"
        raise MistakeError((*key, "groups"), f"{groups} must divide both {counts}")
    axis, wanted = (0, inputs) if is_transposed else (1, inputs // groups)
    if kernel[axis] != wanted:
        fixed = [*kernel[:axis], wanted, *kernel[axis + 1 :]]
        raise MistakeError(
            (*key, "kernel"),
            f"the shape {list(kernel)} does not fit {inputs} input channels in "
            f"{counted(groups, 'group')}. Did you mean {fixed}, or another `layout`?",
        )


def _word(padding: Any) -> PaddingWord | None:
    return "valid" if padding is None else padding if padding in _PADDING_WORDS else None


def _axes(
    settings: schema.Settings, key: KeyPath, sizes: Shape, taps: Shape, is_transposed: bool
) -> tuple[Axis, ...]:
    def per_axis(name: str, default: Any) -> list[Any]:
        value = getattr(settings, name)
        if not isinstance(value, list):
            return [default if value is None else value] * len(sizes)
        if len(value) != len(sizes):
            names = ", ".join(AXIS_NAMES[len(sizes)])
            hint = " Uneven pads are [[top, bottom], [left, right]]." * (name == "padding")
            raise MistakeError((*key, name), f"give one number, or one for each of: {names}.{hint}")
        return value

    pads = [_pad(pad, key) for pad in per_axis("padding", "valid")]
    geometry = zip(sizes, taps, per_axis("stride", 1), per_axis("dilation", 1), pads, strict=True)
    if is_transposed:
        extensions = per_axis("output_padding", 0)
        return tuple(Axis.transposed(*g, e) for g, e in zip(geometry, extensions, strict=True))
    if settings.output_padding and any(per_axis("output_padding", 0)):
        raise MistakeError(
            (*key, "output_padding"),
            "only `op: conv-transpose` takes this key. Set that op, or remove the key.",
        )
    return tuple([Axis.forward(*axis) for axis in geometry])


def _pad(pad: PaddingWord | int | list[int], key: KeyPath) -> PaddingWord | Pad:
    if isinstance(pad, str):
        return pad
    if isinstance(pad, int):
        return pad, pad
    if len(pad) != 2:
        raise MistakeError((*key, "padding"), f"{pad} must be a pair: [before, after]")
    return pad[0], pad[1]
