"""Identify a black box by experiment."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from conformance.backends.messages import Outcome, encode_request
from conformance.backends.pool import DEFAULT_TIMEOUT, Pool
from conformance.backends.spec import BackendLike, parse_spec
from conformance.cases.case import Fill, Layer
from conformance.cases.data import operands_of
from conformance.errors import UnexplainedError, UsageError
from conformance.judge.diagnosis.wording import describe
from conformance.judge.shapes import dropped_pixels
from conformance.judge.verdict import Judgement, compare
from conformance.reference.convention import REFERENCE, Convention, problem_under
from conformance.reference.dtypes import Array
from conformance.reference.geometry import Axis, Border, Pad, PaddingWord
from conformance.reference.instance import Instance
from conformance.reference.problem import Problem, Shape
from conformance.reference.tensors import Operands
from conformance.results.schema import Dropped
from conformance.support.text import dimensions
from conformance.tools.porting.explain import EXPLAIN_EFFORT
from conformance.tools.porting.size_rule import size_rule

_LONGEST_KERNEL = 64


class Profile(msgspec.Struct, frozen=True):
    """What a black box does to an image of `size` under a kernel of the shape `kernel`."""

    flip: bool
    flipped_axes: tuple[int, ...]
    pads: tuple[Pad, ...]
    """For the kernel as applied, after any flip. A negative pad crops."""
    border: Border | None
    """None where no window leaves the image."""
    stride: Shape
    dilation: Shape
    size_rule: str
    kernel: Shape
    size: Shape
    output_size: Shape
    dropped: Dropped | None
    integers: dict[str, str]
    """What becomes of a uint8 image under a fractional kernel."""
    other: str
    """Any further departure from the reference, in words."""

    def __str__(self) -> str:
        rows = {
            "flip": self._flip_text(),
            "pads": [list(pad) for pad in self.pads],
            "border": self.border or "none is read",
            "stride": list(self.stride),
            "dilation": list(self.dilation),
            "size rule": self.size_rule,
            "dropped": f"{list(map(list, self.dropped or ()))} of {self.size[0]}x{self.size[1]}",
            "integers": ", ".join(f"{key}: {value}" for key, value in self.integers.items()),
            "also": self.other,
        }
        return "\n".join(f"{name:10} {value}" for name, value in rows.items() if value)

    def _flip_text(self) -> str:
        if max(self.kernel) == 1:
            return "a 1x1 kernel cannot tell"
        if self.flip:
            return "yes, 180°"
        return f"axes {list(self.flipped_axes)}" if self.flipped_axes else "no"


def probe(
    target: BackendLike, kernel: int | Sequence[int] = (4, 4), *, timeout: float = DEFAULT_TIMEOUT
) -> Profile:
    """Measure a function `f(image, kernel)` of two planes, or a backend's idea of `same`."""
    lengths = tuple(kernel) if isinstance(kernel, Sequence) else (kernel, kernel)
    if len(lengths) != 2 or not all(length in range(1, _LONGEST_KERNEL + 1) for length in lengths):
        raise UsageError(f"give a kernel size such as 4x4, with sides from 1 to {_LONGEST_KERNEL}")
    spec = parse_spec(target)
    is_function = not spec.command and (not isinstance(spec.target, str) or ":" in spec.target)
    with Pool([dataclasses.replace(spec, is_black_box=is_function)], timeout) as pool:
        return _Prober(pool).profile(tuple(map(int, lengths)))


class _Prober:
    """Calls a black box on chosen inputs, and works out its `Profile` from the outputs."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._worker = pool, pool.workers[0]
        pool.require_available()
        features = self._worker.declaration.features
        self._word: PaddingWord = "same" if features is None or "pads" in features else "valid"

    def profile(self, kernel: Shape) -> Profile:
        # Even and divisible by the usual strides, and with room for a dilated window in the middle.
        size = 12 * (max(kernel) + 2), 12 * (max(kernel) + 3)
        problem, convention = self._identify(kernel, size)
        seen = problem_under(convention, problem)
        pads, rule = size_rule(seen, self._grown(kernel, seen))
        border = self._border(kernel, size, seen)
        flipped = convention.flipped_axes(2)
        rest = convention.without("flip", "pads", "same", "sizes", "stride", "dilation", "border")
        return Profile(
            flip=len(flipped) == 2,
            flipped_axes=flipped,
            pads=pads,
            border=border,
            stride=seen.strides,
            dilation=seen.dilations,
            size_rule=rule,
            kernel=kernel,
            size=size,
            output_size=seen.output_shape[2:],
            dropped=dropped_pixels([seen]),
            integers=self._integers(kernel, problem, convention),
            other=describe(rest, problem),
        )

    def _asked(self, kernel: Shape, size: Shape, **changes: Any) -> Problem:
        axes = tuple(
            Axis.forward(n, k, 1, 1, self._word) for n, k in zip(size, kernel, strict=True)
        )
        return Problem(1, 1, 1, axes, padding=self._word, **changes)

    def _call(self, problem: Problem, operands: Operands) -> Outcome:
        return self._pool.call(self._worker, [encode_request(problem, operands)])[0]

    def _output(self, problem: Problem, operands: Operands) -> Array:
        outcome = self._call(problem, operands)
        if outcome.output is None:
            raise UnexplainedError(f"the call failed: {outcome.reply.reason}")
        if outcome.output.ndim != 4 or outcome.output.size == 0:
            raise UnexplainedError(
                f"expected a plane, got the shape {dimensions(outcome.output.shape[2:])}"
            )
        return outcome.output.real.astype(np.float32)

    def _identify(self, kernel: Shape, size: Shape) -> tuple[Problem, Convention]:
        """Return the problem with its measured geometry, and the convention that fits it."""
        asked = self._asked(kernel, size)
        problem = replace(asked, axes=self._geometry(asked) or asked.axes, padding=None)
        operands = operands_of(Layer(asked))
        judgement = compare(
            Instance(problem, operands), self._output(asked, operands), effort=EXPLAIN_EFFORT
        )
        if judgement.verdict == "mismatch":
            raise UnexplainedError(
                f"the function is not a convolution that probe can describe. {judgement.detail}"
            )
        return problem, _convention(judgement)

    def _geometry(self, asked: Problem) -> tuple[Axis, ...] | None:
        """Measure each axis's stride, dilation and pads, or return None if that fails.

        Each pixel holds its own number and one tap is 1, so each output names the pixel that it
        read.
        """
        size, kernel = asked.input_shape[2:], asked.kernel_shape[2:]
        image = np.arange(1, math.prod(size) + 1, dtype=np.float32).reshape(asked.input_shape)
        image -= image.size // 2  # Small numbers keep the rounding errors of an FFT small.
        reads = []
        for tap in (0, 0), (kernel[0] - 1, 0), (0, kernel[1] - 1):
            weights = np.zeros(asked.kernel_shape, np.float32)
            weights[0, 0, *tap] = 1
            output = self._output(asked, Operands({"input": image, "kernel": weights}))[0, 0]
            if min(output.shape) < 2 or not np.isfinite(output).all():
                return None
            row, column = centre = np.array(output.shape) // 2
            numbers = np.rint(output[[row, row - 1], [column, column - 1]]).astype(int)
            reads.append(np.stack(np.divmod(numbers - 1 + image.size // 2, size[1]), axis=1))
        first, moves = reads[0][0], np.array([read[0] - reads[0][0] for read in reads[1:]])
        if max(kernel) > 1 and not moves.any():  # The function ignores the kernel.
            return None
        strides, axes = first - reads[0][1], []
        for n, (length, stride) in enumerate(zip(size, strides.tolist(), strict=True)):
            # The kernel axis that moves along image axis n. It is not n if the kernel is
            # transposed.
            mover = int(np.abs(moves[:, n]).argmax())
            move = int(moves[mover, n])
            dilation = max(abs(move) // max(kernel[mover] - 1, 1), 1)
            before = int(centre[n] * stride - first[n] - min(move, 0))
            reach = (output.shape[n] - 1) * stride + abs(move) + 1
            if stride < 1 or max(abs(before), abs(reach - length - before)) > length:
                return None
            axes.append(
                Axis.forward(length, kernel[n], stride, dilation, (before, reach - length - before))
            )
        return tuple(axes) if all(axis.is_valid for axis in axes) else None

    def _grown(self, kernel: Shape, seen: Problem) -> Iterator[Problem]:
        """Yield the problem on ever larger images. When the output grows shows the end padding."""
        for step in range(1, max(seen.strides) + 1):
            size = tuple(axis.size + step for axis in seen.axes)
            problem, convention = self._identify(kernel, size)
            yield problem_under(convention, problem)

    def _border(self, kernel: Shape, size: Shape, seen: Problem) -> Border | None:
        overhang = max(max(a.before, a.reach - a.size - a.before) for a in seen.axes)
        if overhang <= 0:
            return None
        # These borders agree on the first padded pixel, so try a larger kernel.
        if overhang == 1 and seen.border in ("replicate", "symmetric"):
            with contextlib.suppress(UnexplainedError):
                problem, convention = self._identify(tuple(length + 4 for length in kernel), size)
                return problem_under(convention, problem).border
        return seen.border

    def _integers(self, kernel: Shape, problem: Problem, convention: Convention) -> dict[str, str]:
        """Measure how the function rounds and overflows on a uint8 image."""
        asked = self._asked(kernel, problem.input_shape[2:], dtype="uint8")
        operands = operands_of(Layer(asked, {"input": Fill("range")}))
        # Sums with fractions, on both sides of the top of the range.
        weights = np.abs(operands.kernel) * np.float32(2.1 / np.abs(operands.kernel).sum())
        operands = operands.replacing(kernel=weights)
        outcome = self._call(asked, operands)
        if outcome.output is None:
            return {"refused": outcome.reply.reason}
        if outcome.output.dtype != np.uint8:
            return {"returns": outcome.output.dtype.name}
        instance = Instance(
            replace(problem_under(convention.without("kernel_layout"), problem), dtype="uint8"),
            operands,
        )
        judgement = compare(instance, outcome.output, effort=EXPLAIN_EFFORT)
        if judgement.verdict == "mismatch":
            return {"returns": "uint8", "unexplained": judgement.detail}
        found = _convention(judgement)
        return {"returns": "uint8", "overflow": found.overflow, "rounding": found.rounding}


def _convention(judgement: Judgement) -> Convention:
    return judgement.conventions[0] if judgement.conventions else REFERENCE
