"""How large an input may be. Each bound is far above real use, and docs/cases.md lists them."""

import math

from conformance.errors import InputError
from conformance.reference.problem import Problem

TENSOR_ELEMENTS = 1 << 28
AXIS_LENGTH = 1 << 24
PRODUCTS = 1 << 38
SWEEP_CASES = 250_000
COVERING_CASES = 20_000
FILE_CASES = 1_000_000
LAYERS = 1000
CALLS = 100


def check_tensor(what: str, shape: tuple[int, ...]) -> None:
    if math.prod(shape) > TENSOR_ELEMENTS or max(shape, default=0) > AXIS_LENGTH:
        raise InputError(
            f"the {what} would have the shape {list(shape)}; the limit is "
            f"{TENSOR_ELEMENTS:,} elements, and {AXIS_LENGTH:,} along one axis"
        )


def check_problem(problem: Problem) -> None:
    """Raise InputError if a problem's tensors or its number of multiplications exceed a bound."""
    # Accept a small problem on one cheap overestimate. The padded tensor is the largest, and one
    # more span is allowed for backends that pad or dilate beyond it.
    padded = [max(axis.padded, axis.reach) + axis.span for axis in problem.axes]
    widest = max(problem.batch, 1) * max(problem.channels, problem.filters) * math.prod(padded)
    if widest * problem.taps * problem.channels <= AXIS_LENGTH:
        return
    check_tensor("input", problem.input_shape)
    check_tensor("kernel", problem.kernel_shape)
    check_tensor(
        "padded image", (problem.batch, problem.channels, *[a.padded for a in problem.axes])
    )
    check_tensor("dilated kernel", (*problem.kernel_shape[:2], *[a.span for a in problem.axes]))
    check_tensor("output", problem.output_shape)
    products = problem.products
    # The reference spreads the input out by the stride, and multiplies the zeros too.
    if problem.op in ("conv-transpose", "grad-input"):
        check_tensor("spread input", (problem.batch, problem.filters, *padded))
        products *= math.prod(problem.strides)
    if products > PRODUCTS:
        raise InputError(f"the case needs {products:,} multiplications; the limit is {PRODUCTS:,}")
