"""Name a convention's causes, and say in words what it does to a problem."""

from conformance.reference.convention import CAUSES, Cause, Convention, problem_under
from conformance.reference.geometry import Pad
from conformance.reference.problem import AXIS_NAMES, LINE_NAMES, SIDE_NAMES, Problem, Shape
from conformance.support.text import counted, dimensions, listed

_CAUSE_OF: dict[str, Cause] = {
    "kernel_layout": "kernel-layout",
    "input_layout": "input-layout",
    "output_layout": "input-layout",
    "same": "padding",
    "stride": "stride",
    "dilation": "dilation",
    "border": "border",
    "channel_order": "channel-order",
    "interleaved": "groups",
    "bias": "bias",
    "overflow": "overflow",
    "rounding": "rounding",
    "precision": "precision",
    "output_precision": "precision",
    "accumulator": "precision",
    "algorithm": "precision",
    "non_finite": "non-finite",
}
_PHRASES: dict[tuple[str, object], str] = {
    ("kernel_layout", "hw-swapped"): "transposes the kernel",
    ("kernel_layout", "dh-swapped"): "swaps the kernel's depth and height",
    ("kernel_layout", "dw-swapped"): "swaps the kernel's depth and width",
    ("kernel_layout", "read-as-iohw"): "swaps the kernel's in and out channels",
    ("output_layout", "nhwc"): "returns NHWC",
    ("output_layout", "hw-swapped"): "returns the output transposed",
    ("channel_order", "inputs-reversed"): "reads the channels in reverse order (BGR for RGB)",
    ("channel_order", "reversed-in-groups"): "reads each group's channels in reverse order",
    ("channel_order", "outputs-reversed"): "returns the channels in reverse order",
    ("channel_order", "both-reversed"): "reverses the channels of input and output (BGR for RGB)",
    ("interleaved", "inputs"): "assigns the input channels to groups in turn, not in blocks",
    ("interleaved", "filters"): "assigns the filters to groups in turn, not in blocks",
    ("interleaved", "both"): "assigns channels and filters to groups in turn, not in blocks",
    ("interleaved", "outputs"): "interleaves the groups' output channels",
    ("interleaved", "first-only"): "gives every group the first group's input channels",
    ("bias", 0): "leaves out the bias",
    ("bias", -1): "subtracts the bias",
    ("bias", "reversed"): "adds the bias in reverse order",
    ("bias", "first-group"): "adds the first group's bias to every group",
    ("bias", "first-channel"): "adds the first channel's bias to every channel",
    ("overflow", "wrap"): "wraps on overflow instead of saturating",
    ("overflow", "through-int32"): "saturates to the wrong end where a sum is past int32",
    ("rounding", "truncate"): "truncates fractions instead of rounding to nearest",
    ("rounding", "floor"): "rounds down instead of to nearest",
    ("rounding", "add-half"): "rounds by adding a half and truncating, which is wrong below zero",
    ("rounding", "ceil"): "rounds up instead of to nearest",
    ("algorithm", "fft"): "has rounding noise like an FFT's (if it is one, declare algorithm: fft)",
    (
        "algorithm",
        "winograd",
    ): "has rounding noise like Winograd's (if so, declare algorithm: winograd)",
    ("non_finite", "operands-zeroed"): "reads NaN and Inf as zero",
    ("non_finite", "outputs-zeroed"): "returns zero for NaN or Inf",
    ("non_finite", "clamped"): "returns the largest number for Inf",
    ("non_finite", "through-holes"): "lets NaN or Inf through the holes of a dilated kernel",
    ("non_finite", "nan-for-inf"): "returns NaN where the reference gives Inf",
    ("non_finite", "inf-for-nan"): "returns Inf or -Inf where the reference gives NaN",
    ("non_finite", "spread"): "spreads NaN or Inf beyond what each window accounts for",
}
_NARROWED = {
    "factors": "input and kernel",
    "all": "its operands",
    "input": "the input",
    "kernel": "the kernel",
    "bias": "the bias",
}


def causes_of(convention: Convention, problem: Problem) -> tuple[Cause, ...]:
    """Return the causes that a convention counts as on this problem, in the order of `CAUSES`."""
    causes = {_cause(name, convention, problem) for name in convention.changes()}
    return tuple([cause for cause in CAUSES if cause in causes])


def _cause(name: str, convention: Convention, problem: Problem) -> Cause | None:
    if name == "flip":
        return "flip" if len(convention.flipped_axes(problem.rank)) == problem.rank else "flip-axis"
    if name == "pads":
        # The case's own pads are no cause, even if `same` would give others under a wrong stride.
        return "padding" if convention.pads != problem.pads else None
    if name == "sizes":
        return "shape-rounding" if convention.sizes != problem.output_shape[2:] else None
    return _CAUSE_OF.get(name)


def describe(convention: Convention, problem: Problem) -> str:
    """Return what a backend with this convention does, as a phrase without a subject."""
    phrases = [
        _phrase(name, value, convention, problem)
        for name, value in convention.changes().items()
        if _cause(name, convention, problem)
    ]
    return listed(phrases)


def _phrase(name: str, value: object, convention: Convention, problem: Problem) -> str:
    if (name, value) in _PHRASES:
        return _PHRASES[name, value]
    if name == "flip":
        axes = convention.flipped_axes(problem.rank)
        if len(axes) == problem.rank:
            return "turns the kernel 180°" if problem.rank == 2 else "reverses the kernel"
        return f"mirrors the kernel along its {listed([AXIS_NAMES[problem.rank][a] for a in axes])}"
    if name.endswith("_layout"):
        tensor, layout = name.removesuffix("_layout"), str(value)[-4:].upper()
        ours = "OIHW" if tensor == "kernel" else "NCHW"
        stored, read = (ours, layout) if str(value).startswith("read") else (layout, ours)
        return f"reads the {tensor}'s {stored} memory as {read}"
    if name in ("same", "pads"):
        return _padding(problem_under(convention, problem), problem)
    if name == "sizes":
        return _size_rounding(
            problem_under(convention.without("sizes"), problem).output_shape[2:], convention
        )
    if name in ("stride", "dilation"):
        return _stride_or_dilation(name, getattr(convention, name), problem)
    if name == "precision":
        return f"rounds {_NARROWED[convention.narrowed]} to {_format_name(str(value))}"
    templates = {
        "border": f"uses the border {value} instead of {problem.border}",
        "bias": f"adds the bias {value} times",
        "output_precision": f"rounds the output to {_format_name(str(value))}",
        "accumulator": f"has the rounding error of a {value} accumulator",
    }
    return templates[name]


def _format_name(precision: str) -> str:
    return (
        precision.replace("tf32", "TF32")
        .replace("-truncated", " by truncation")
        .replace("-ties-away", ", with ties away from zero")
        .replace("x2", " pairs")
    )


def _padding(seen: Problem, problem: Problem) -> str:
    """Describe the pads of `seen`, and name the common mistake that gives them, if there is one."""
    found, asked = seen.pads, problem.pads
    phrase = _where_padded(found, problem)
    extensions = problem.output_padding
    if any(extensions) and found == tuple(
        (a, b + e) for (a, b), e in zip(asked, extensions, strict=True)
    ):
        return "ignores output_padding"
    flat = [pad for pair in asked for pad in pair]
    mistakes: list[tuple[object, str]] = [
        (((0, 0),) * problem.rank, "none at all"),
        (asked[::-1], "the axes swapped"),
        (
            tuple(zip(flat[: problem.rank], flat[problem.rank :], strict=True)),
            "read as all begins, then all ends",
        ),
        (tuple(pair[::-1] for pair in asked), "before and after swapped"),
    ]
    if problem.padding == "same" and not problem.is_transposed:
        spans = [axis.span for axis in seen.axes]
        is_even = any(span % 2 == 0 for span in spans)
        at_half = (
            "the extra padding of an even kernel goes first"
            if is_even
            else "centred whatever the stride"
        )
        mistakes[:0] = [
            (tuple((s // 2, (s - 1) // 2) for s in spans), at_half),
            (tuple(((s - 1) // 2, s // 2) for s in spans), "centred whatever the stride"),
        ]
    mistake = next((words for pads, words in mistakes if pads == found), None)
    return f"{phrase} ({mistake})" if mistake else phrase


def _where_padded(found: tuple[Pad, ...], problem: Problem) -> str:
    """Name the pads of each axis on which the backend and the reference differ."""
    verb, phrases = "crops" if problem.is_transposed else "pads", []
    axes = zip(LINE_NAMES[problem.rank], SIDE_NAMES[problem.rank], found, problem.pads, strict=True)
    for line, (first, last), (before, after), asked in axes:
        if (before, after) != asked:
            phrases.append(
                f"{counted(before, line)} {first} and {after} {last} "
                f"instead of {asked[0]} and {asked[1]}"
            )
    has_negative = min(map(min, found)) < 0
    note = f", where a negative number {'pads' if problem.is_transposed else 'crops'}"
    return f"{verb} {', and '.join(phrases)}{note * has_negative}"


def _size_rounding(floor: Shape, convention: Convention) -> str:
    sizes = convention.sizes or floor
    way = "up (ceil instead of floor)" if sum(sizes) > sum(floor) else "down by one"
    return f"rounds the output size {way}: {dimensions(sizes)} instead of {dimensions(floor)}"


def _stride_or_dilation(name: str, used: Shape, problem: Problem) -> str:
    asked, other = problem.strides, problem.dilations
    if name == "dilation":
        asked, other = other, asked
    if max(used) == 1:
        return f"ignores the {name}"
    if used == asked[::-1]:
        return f"swaps the {name}'s axes"
    if used == other:
        return f"uses the {'stride' if name == 'dilation' else 'dilation'} as its {name}"
    return f"uses the {name} {list(used)} instead of {list(asked)}"
