"""The ways in which known defects fail. Each says whether a failed call shows that and no more.

Where a defect's values can be computed, the output must match them. Where a defect reads stray
memory, only the outputs that this memory can reach may be wrong.

A symptom's name in `known_defects/` is its function's name, with hyphens for underscores.
"""

from collections.abc import Callable
from functools import cached_property, reduce

import numpy as np
from msgspec.structs import replace

from conformance.backends.messages import Outcome
from conformance.judge.claims import Claims
from conformance.reference.convention import REFERENCE, Convention, problem_under
from conformance.reference.dtypes import DTYPES, Array
from conformance.reference.geometry import Axis, tap_positions
from conformance.reference.instance import Instance
from conformance.reference.operators import convolve
from conformance.reference.tensors import OUTPUT

# A vector register holds at most this many numbers.
_WIDEST_VECTOR = 16


class FailedCall:
    """A failed call that returned an array."""

    def __init__(self, instance: Instance, output: Array, claims: Claims) -> None:
        self.instance, self.output, self._claims = instance, output, claims
        self.operands = instance.operands
        self.problem = problem_under(claims.conventions, instance.problem)
        """The problem under the declared conventions, which may change its pads."""

    def wrong_under(self, change: Convention = REFERENCE, **operands: Array) -> Array:
        """Mark the outputs that stay wrong with this change of convention and these operands."""
        declared, summing, channel_sums = self._claims
        instance = self.instance
        if operands:
            instance = Instance(instance.problem, self.operands.replacing(**operands))
        # A declared precision is an upper bound, so the output itself need not be rounded.
        variants = dict.fromkeys([declared, declared.without("output_precision")])
        masks = [np.ones(self.output.shape, bool)]
        for convention in (variant | summing | change for variant in variants):
            problem = problem_under(convention, instance.problem)
            if problem.is_valid and problem.output_shape == self.output.shape:
                masks.append(instance.expectation(convention, channel_sums).wrong(self.output))
        return np.asarray(np.logical_and.reduce(masks))

    def fits(self, change: Convention = REFERENCE, **operands: Array) -> bool:
        """Say whether this change of convention and these operands explain the whole output."""
        return self.output.size > 0 and not self.wrong_under(change, **operands).any()

    @cached_property
    def has_shape(self) -> bool:
        return self.problem.is_valid and self.output.shape == self.problem.output_shape

    def is_wrong_only(self, where: Callable[[], Array]) -> bool:
        """Say whether the shape is right, and every wrong output is in the mask `where()`.

        The mask is built only if the shape is right.
        """
        return self.has_shape and not (self.wrong_under() & ~where()).any()

    def on_lines(self, picked: Callable[[Axis], Array]) -> Array:
        """Mark the outputs on the rows, columns or slices that `picked` selects along each axis."""
        lines = np.ix_(*[np.arange(length) for length in self.output.shape[2:]])
        masks = [picked(axis)[line] for axis, line in zip(self.problem.axes, lines, strict=True)]
        return np.asarray(reduce(np.logical_or, masks))


def shows(symptom: str, instance: Instance, outcome: Outcome, claims: Claims) -> bool:
    """Say whether a failed call shows the named symptom."""
    output = outcome.output
    if output is None or symptom in ("crash", "timeout"):
        return outcome.failure == symptom
    if outcome.reply.modified or output.dtype != OUTPUT.dtype(instance.problem).numpy:
        return False
    with np.errstate(all="ignore"):
        return SYMPTOMS[symptom](FailedCall(instance, output, claims))


def _inputs_shape(call: FailedCall) -> bool:
    """The output has the shape of the image that the library was given, padded or not."""
    problem, shape = call.problem, call.output.shape
    padded = (*problem.input_shape[:2], *[axis.padded for axis in problem.axes])
    is_shaped_like_input = shape in (problem.input_shape, padded)
    return is_shaped_like_input or (problem.batch == 0 and call.output.size == 0)


def _gradient_of_nothing(call: FailedCall) -> bool:
    """The output has the shape of the gradient. Its values may be anything."""
    return call.output.shape == call.problem.output_shape


def _overhanging_window(call: FailedCall) -> bool:
    """An axis that is too short for any window gets one all the same."""
    sizes = [max(axis.windows, 1) for axis in call.problem.axes]
    return call.output.shape == (*call.problem.output_shape[:2], *sizes)


def _broadcast_shape(call: FailedCall) -> bool:
    """Image and kernel swap roles along each axis on which the kernel is the longer."""
    sizes = [abs(axis.padded - axis.span) // axis.stride + 1 for axis in call.problem.axes]
    return call.output.shape == (*call.problem.output_shape[:2], *sizes)


def _narrow_accumulator(call: FailedCall) -> bool:
    """The sums are kept in the input's own dtype."""
    return call.fits(Convention(accumulator=call.problem.dtype))  # type: ignore[arg-type]


def _output_rounded_towards_zero(call: FailedCall) -> bool:
    truncated = Convention(output_precision="bfloat16-truncated")
    return call.is_wrong_only(lambda: ~call.wrong_under(truncated))


def _tiny_weights_dropped(call: FailedCall) -> bool:
    kernel = call.operands.kernel
    return call.fits(kernel=np.where(np.abs(kernel) > np.finfo(np.float64).eps, kernel, 0))


def _clamped_to_float32(call: FailedCall) -> bool:
    """Operands are clamped, and an output that is then huge may be clamped as well."""
    highest = DTYPES["float32"].highest
    clamped = {name: t.clip(-highest, highest) for name, t in call.operands.tensors.items()}

    def explained() -> Array:
        due = call.instance.expectation().values
        is_huge = ~(np.abs(due) < highest) & ~(np.abs(call.output) < highest / 2)
        return np.asarray(is_huge | ~call.wrong_under(REFERENCE, **clamped))

    return call.is_wrong_only(explained)


def _input_rounded_up_only_from_odd(call: FailedCall) -> bool:
    """The input is rounded to bfloat16, but is rounded up only where its last kept bit is 1."""
    bits = call.operands.input.astype(np.float32).view(np.uint32)
    rounded = (bits + ((bits & 0x10000) >> 1)) & 0xFFFF0000
    return call.fits(input=rounded.view(np.float32).astype(np.float64))


def _output_clamped(call: FailedCall) -> bool:
    """The largest finite number appears, but only at pixels where a channel may be NaN or Inf."""

    def clamped() -> Array:
        expectation = call.instance.expectation()
        is_due = ~np.isfinite(expectation.values) | expectation.sums.may_be_nan
        is_largest = np.abs(call.output) == OUTPUT.dtype(call.problem).highest
        return np.asarray(is_largest & is_due.any(axis=1, keepdims=True))

    return call.is_wrong_only(clamped)


def _nan_from_a_neighbour(call: FailedCall) -> bool:
    """A NaN or Inf that lies just after a tap's pixel in memory is read, under a zero weight."""

    def reached() -> Array:
        problem = call.problem
        data, weights = call.operands.factors(problem.op)
        is_non_finite = ~np.isfinite(np.moveaxis(data, 1, -1))
        ahead = np.convolve(is_non_finite.ravel(), np.ones(_WIDEST_VECTOR))[_WIDEST_VECTOR - 1 :]
        marked, ones = (
            np.moveaxis(ahead.reshape(is_non_finite.shape), -1, 1),
            np.ones(weights.shape),
        )
        # Padding that an adapter has added lies in that memory too.
        taps_read = convolve(replace(problem, border="zeros"), np.ones(data.shape), ones)
        meets_pad = (taps_read < problem.terms) & (problem.op == "conv")
        is_reached = (convolve(problem, marked, ones) > 0) | meets_pad
        return np.asarray(is_reached & np.isnan(call.output))

    return call.is_wrong_only(reached)


def _nan_in_its_channel(call: FailedCall) -> bool:
    """NaN appears only in the gradients of weights whose input channel has a NaN or Inf."""

    def reached() -> Array:
        image, problem = call.operands.input, call.problem
        is_non_finite = ~np.isfinite(image).all(axis=(0, *range(2, image.ndim)))
        by_filter = is_non_finite.reshape(problem.groups, -1).repeat(
            problem.filters // problem.groups, axis=0
        )
        return np.asarray(by_filter[..., *[None] * problem.rank] & np.isnan(call.output))

    return call.is_wrong_only(reached)


def _same_crops_the_start(call: FailedCall) -> bool:
    """The pixels that the stride leaves over are split as if they were negative padding."""
    problem = call.problem
    for kept in range(3):  # Libraries round that split in different ways.
        pads = [(a.before - max(a.remainder - kept, 0) // 2, a.after) for a in problem.axes]
        if call.fits(Convention(pads=tuple(pads))):
            return True
    return False


def _ends_at_the_last_window(call: FailedCall) -> bool:
    """A transposed `same` output lacks the cells that a stride above the span should add."""
    sizes = [axis.size - max(axis.stride - axis.span, 0) for axis in call.problem.axes]
    return call.fits(Convention(sizes=tuple(sizes)))


def _crop_left_out(call: FailedCall) -> bool:
    """A transposed convolution has the right size, but its padding crops nothing."""
    problem = call.problem
    return call.fits(Convention(pads=((0, 0),) * problem.rank, sizes=problem.output_shape[2:]))


def _kernel_in_another_layout(call: FailedCall) -> bool:
    return call.fits(Convention(kernel_layout="stored-as-ohwi"))


def _stray_far_reflection(call: FailedCall) -> bool:
    """Only windows that read the cell 4, 6, 8 ... image lengths before the image are wrong."""

    def reads_it(axis: Axis) -> Array:
        places = tap_positions(axis)
        return np.asarray(((places <= -4 * axis.size) & (places % (2 * axis.size) == 0)).any(1))

    return call.is_wrong_only(lambda: call.on_lines(reads_it))


def _stray_in_the_padding(call: FailedCall) -> bool:
    """Only windows that lie wholly in the left or the right pad are wrong."""
    axis = call.problem.axes[-1]
    places = tap_positions(axis)
    return call.is_wrong_only(lambda: np.asarray((places[:, -1] < 0) | (places[:, 0] >= axis.size)))


def _stray_where_no_pixel_is_read(call: FailedCall) -> bool:
    """Only the gradients of the kernel's columns that meet nothing but padding are wrong."""
    axis = call.problem.axes[-1]
    places = tap_positions(axis)
    return call.is_wrong_only(lambda: np.asarray(((places < 0) | (places >= axis.size)).all(0)))


def _wrong_after_the_first_row(call: FailedCall) -> bool:
    """The first output of each channel is right, and any later one may be wrong."""
    return call.is_wrong_only(lambda: call.on_lines(lambda axis: np.arange(axis.windows) > 0))


def _stray_in_the_last_lines(call: FailedCall) -> bool:
    """Only the last `span - 1 - after` lines of each axis are wrong."""
    return call.is_wrong_only(
        lambda: call.on_lines(lambda a: np.arange(a.size) >= a.size - (a.span - 1 - a.after))
    )


def _depth_takes_the_heights_dilation(call: FailedCall) -> bool:
    """The depth axis uses the height's dilation.

    A window that then leaves the volume, or that touches the depth's padding, may read stray
    memory.
    """

    def explained() -> Array:
        problem = call.problem
        depth, height, _ = problem.axes
        dilation = (height.dilation, *problem.dilations[1:])
        change = Convention(dilation=dilation, pads=problem.pads, sizes=problem.output_shape[2:])
        reach = tap_positions(replace(depth, dilation=height.dilation))
        is_outside = (reach != tap_positions(depth)) & ((reach < 0) | (reach >= depth.size))
        touches_pad = (tap_positions(depth) < 0) | (tap_positions(depth) >= depth.size)
        is_stray = (is_outside | touches_pad).any(1)[:, None, None]
        return np.asarray(~call.wrong_under(change) | is_stray)

    return call.is_wrong_only(explained)


def _sums_of_stray_pixels(call: FailedCall) -> bool:
    """Any value may be wrong, but they are not all equal, and some are small enough to be sums."""
    output = call.output
    if not call.has_shape or output.size == 1:
        return call.has_shape
    possible = call.instance.expectation().sums.spread_magnitude
    return bool((output != output.flat[0]).any() and (np.abs(output) <= possible).any())


SYMPTOMS: dict[str, Callable[[FailedCall], bool]] = {
    symptom.__name__.strip("_").replace("_", "-"): symptom
    for symptom in (
        _inputs_shape,
        _gradient_of_nothing,
        _overhanging_window,
        _broadcast_shape,
        _narrow_accumulator,
        _output_rounded_towards_zero,
        _tiny_weights_dropped,
        _clamped_to_float32,
        _input_rounded_up_only_from_odd,
        _wrong_after_the_first_row,
        _stray_where_no_pixel_is_read,
        _output_clamped,
        _nan_from_a_neighbour,
        _nan_in_its_channel,
        _same_crops_the_start,
        _ends_at_the_last_window,
        _crop_left_out,
        _kernel_in_another_layout,
        _stray_far_reflection,
        _stray_in_the_padding,
        _stray_in_the_last_lines,
        _depth_takes_the_heights_dilation,
        _sums_of_stray_pixels,
    )
}
