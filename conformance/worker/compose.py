"""Steps that an adapter composes around the real call where its library lacks them."""

from __future__ import annotations

from collections.abc import Sequence
from textwrap import indent
from typing import Any, Callable

import numpy as np

from conformance.worker import INTEGER_SUM, UNFIT_WEIGHTS
from conformance.worker.adapter import VARIABLES, Script, spell_out
from conformance.worker.protocol import Pads, Request

FLOATS = ["float32", "float64", "float16", "bfloat16"]
WHOLE_LAYER: dict[str, Any] = {
    "ops": ["conv", "conv-transpose", "grad-input", "grad-kernel"],
    "ranks": [1, 2, 3],
    "dtypes": FLOATS,
}
"""What a framework that trains networks declares."""


def with_integers(*dtypes: str) -> dict[str, Any]:
    """Return `WHOLE_LAYER` for a framework that also sums in these dtypes, and so wraps."""
    return {**WHOLE_LAYER, "dtypes": [*FLOATS, *dtypes], "conventions": {"overflow": "wrap"}}


def channels_last(rank: int) -> tuple[int, ...]:
    """Return the order of axes that turns N,C,... into N,...,C."""
    return (0, *range(2, rank + 2), 1)


def channels_first(rank: int) -> tuple[int, ...]:
    return (0, rank + 1, *range(1, rank + 1))


def taps_first(rank: int) -> tuple[int, ...]:
    """Return the order of axes that turns O,I,... into ...,I,O."""
    return (*range(2, rank + 2), 1, 0)


def taps_last(rank: int) -> tuple[int, ...]:
    return (rank + 1, rank, *range(rank))


def options(
    request: Request, stride: str = "", dilation: str = "", groups: str = ""
) -> dict[str, object]:
    """Return each named argument that is not 1, under the library's name."""
    named = (stride, request.stride), (dilation, request.dilation), (groups, request.groups)
    ones = 1, (1,) * request.rank
    return {name: value for name, value in named if name and value not in ones}


def keywords(request: Request, stride: str = "", dilation: str = "", groups: str = "") -> str:
    return spell_out(options(request, stride, dilation, groups))


def needs_border(request: Request) -> bool:
    return request.is_padded and request.border != "zeros"


def is_depthwise(request: Request) -> bool:
    return request.op != "conv-transpose" and 1 < request.groups == request.input.shape[1]


def same_word(request: Request) -> str | None:
    """Return `same` or `same-lower` if the library's own padding word can express the request.

    Such a word pads with zeros, and fixes a transposed output at `stride` times the input.
    """
    if request.padding not in ("same", "same-lower") or needs_border(request):
        return None
    if request.op == "conv-transpose":
        promised = tuple(n * stride for n, stride in zip(request.input.shape[2:], request.stride))
        if request.transposed_sizes(request.pads, request.output_padding) != promised:
            return None
    return request.padding


def pixel_indices(size: int, before: int, after: int, border: str) -> str:
    """Return code for the index of the pixel at each padded position.

    `numpy.pad` is avoided because old releases get wide pads wrong.
    """
    positions = f"np.arange({-before}, {size + after})"
    if border == "replicate":
        return f"{positions}.clip(0, {size - 1})"
    if border == "circular":
        return f"{positions} % {size}"
    way_back = f"{size - 1}:-1:-1" if border == "symmetric" else f"{size - 2}:0:-1"
    return f"np.r_[0:{size}, {way_back}].take({positions}, mode='wrap')"


def pad(
    request: Request,
    script: Script,
    zeros: str = "np.pad(x, {pads})",
    gather: str = "x.take({indices}, axis={axis})",
) -> None:
    """Pad `x`, laid out as N,C,..., so that the library is left with a valid convolution.

    The templates let a framework pad in its own terms, where a gradient must flow through.
    """
    if not request.is_padded:
        return
    if request.border == "zeros":
        pads = ((0, 0), (0, 0), *request.pads)
        last_first = tuple(width for pair in reversed(request.pads) for width in pair)
        script.add("x = " + zeros.format(pads=pads, last_first=last_first), "padding")
        return
    for axis, (before, after) in enumerate(request.pads, 2):
        if before or after:
            indices = pixel_indices(request.input.shape[axis], before, after, request.border)
            script.add("x = " + gather.format(indices=indices, axis=axis), "border")


def crop(script: Script, cuts: Pads) -> None:
    """Cut cells from both ends of each spatial axis of `y`."""
    if any(before or after for before, after in cuts):
        parts = (f"{before or ''}:{-after or ''}" for before, after in cuts)
        script.add(f"y = y[:, :, {', '.join(parts)}]", "crop")


def add_bias(request: Request, script: Script) -> None:
    if request.has_bias:
        script.add(f"y = y + b[:{', None' * request.rank}]", "bias")


def cast_weights(request: Request, script: Script) -> None:
    """Give `w` and `b` an integer image's dtype, for a library that wants one dtype throughout."""
    if "int" not in request.dtype:
        return
    for name in "kernel", "bias":
        if (weights := request.tensors.get(name)) is not None:
            with np.errstate(invalid="ignore"):
                if not np.array_equal(weights.astype(request.dtype), weights):
                    raise NotImplementedError(UNFIT_WEIGHTS)
            script.add("{0} = {0}.astype(x.dtype)".format(VARIABLES[name]))


def spread_kernel(request: Request, script: Script) -> None:
    """Dilate `w` by putting zeros between its weights."""
    if request.spans != request.kernel.shape[2:]:
        script.add(f"w, taps = np.zeros(w.shape[:2] + {request.spans}, w.dtype), w", "dilation")
        script.add(f"w[:, :, {_steps(request.dilation)}] = taps")


def keep_every_stride(request: Request, script: Script) -> None:
    """Apply the stride by slicing an output that was computed with stride 1."""
    if max(request.stride) > 1:
        script.add(f"y = y[:, :, {_steps(request.stride)}]", "stride")


def over_planes(request: Request, script: Script, call: str, adds_bias: bool = False) -> None:
    """Compute `y` with a call on `image` and `weights`, which are one plane each.

    With `adds_bias`, each filter has one plane, and the call also reads that filter's `bias`.
    """
    batch, (filters, channels) = len(request.input), request.kernel.shape[:2]
    if batch == 0:
        raise NotImplementedError("the library has no batch axis, so it would never be called")
    script.call = call
    if batch == filters == channels == 1:
        script.add("image, weights = x[0, 0], w[0, 0]")
        if adds_bias:
            script.add("bias = b.item()")
        script.add(f"y = {call}[None, None]")
        return
    counts = {"batch": batch, "channel-sum": channels, "filters": filters, "groups": request.groups}
    script.emulated += [step for step, count in counts.items() if count > 1]
    if adds_bias:
        script.add(f"w = w.reshape({request.groups}, -1, *w.shape[2:])")
        script.add(f"b = b.reshape({request.groups}, -1).tolist()")
        script.add(
            "y = np.array([\n"
            f"    [{call}\n"
            "     for image, kernels, biases in zip(item, w, b)\n"
            "     for weights, bias in zip(kernels, biases)]\n"
            "    for item in x\n"
            "])"
        )
        return
    script.add(f"x = x.reshape(len(x), {request.groups}, -1, *x.shape[2:])")
    script.add(f"w = w.reshape({request.groups}, -1, *w.shape[1:])")
    script.add(
        "y = np.array([\n"
        f"    [sum({call} for image, weights in zip(planes, kernel))\n"
        "     for planes, kernels in zip(item, w) for kernel in kernels]\n"
        "    for item in x\n"
        "])"
    )


def same_size_filter(
    request: Request,
    script: Script,
    own_anchors: Sequence[int],
    call: Callable[[Sequence[int]], str],
    adds_bias: bool = False,
) -> None:
    """Build a whole convolution from a filter whose output has the size of its input.

    Such a filter pads `anchor` cells before the image and the rest of the span after it, so it
    can do any padding that fits in one span by itself, and the surplus is cropped.
    """
    spans, pads = request.spans, request.pads
    if request.padding == "same":
        pads = tuple((own, span - 1 - own) for own, span in zip(own_anchors, spans))
    elif any(before + after >= span for (before, after), span in zip(pads, spans)):
        pad(request, script)
        pads = ((0, 0),) * request.rank
    anchors, cuts = [], []
    for own, span, (before, after) in zip(own_anchors, spans, pads):
        anchors.append(min(max(own, before), span - 1 - after))
        cuts.append((anchors[-1] - before, span - 1 - anchors[-1] - after))
    _layer_of_planes(request, script, call(anchors), cuts, adds_bias)


def fixed_filter(
    request: Request, script: Script, call: str, own_pads: Pads, has_border: bool
) -> None:
    """Build a whole convolution from a filter that always pads by `own_pads`."""
    cuts = [(a - before, b - after) for (a, b), (before, after) in zip(own_pads, request.pads)]
    if min(map(min, cuts)) < 0 or not has_border:
        pad(request, script)
        cuts = list(own_pads)
    _layer_of_planes(request, script, call, cuts)


def _layer_of_planes(
    request: Request, script: Script, call: str, cuts: Pads, adds_bias: bool = False
) -> None:
    adds_more = request.kernel.shape[1] > 1 or (request.has_bias and not adds_bias)
    if "int" in request.dtype and adds_more:
        raise NotImplementedError(INTEGER_SUM)
    spread_kernel(request, script)
    over_planes(request, script, call, adds_bias)
    crop(script, cuts)
    keep_every_stride(request, script)
    if not adds_bias:
        add_bias(request, script)


def transposed_trim(request: Request, native: Pads) -> tuple[tuple[int, ...], Pads]:
    """Return the output padding to ask for and the cuts to make, given the library's own crop."""
    extensions, cuts = [], []
    for (before, after), (own_before, own_after), extension in zip(
        request.pads, native, request.output_padding
    ):
        surplus = after - own_after - extension
        extensions.append(max(-surplus, 0))
        cuts.append((before - own_before, max(surplus, 0)))
    return tuple(extensions), cuts


def transposed_output(request: Request, native: Pads | None) -> tuple[tuple[int, ...], Pads]:
    """Return the sizes to ask for and the cuts to make, where a library is told its output's shape.

    `native` is the library's own crop, if it makes one.
    """
    native = native or ((0, 0),) * request.rank
    extensions, cuts = transposed_trim(request, native)
    if any(extension >= stride for extension, stride in zip(extensions, request.stride)):
        raise NotImplementedError("the output's size must convolve back to the input's")
    return request.transposed_sizes(native, extensions), cuts


def check_output_padding(request: Request, extensions: Sequence[int], library: str) -> None:
    if any(e >= max(s, d) for e, s, d in zip(extensions, request.stride, request.dilation)):
        raise NotImplementedError(f"{library} needs output_padding below the stride or dilation")


def define_forward(script: Script, body: Script) -> None:
    """Make `body` the function `forward(x, w)`, for a library to differentiate or compile."""
    script.call = body.call
    script.emulated += body.emulated
    script.add("def forward(x, w):\n" + indent("\n".join([*body.lines, "return y"]), "    "))


def _steps(steps: Sequence[int]) -> str:
    return ", ".join(f"::{step}" for step in steps)
