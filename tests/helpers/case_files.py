"""Texts for case files, and a way to compare loaded cases."""

from conformance.cases.data import operands_of

# The cases n5 to n9, each named for the height of its input.
FIVE_CASES = "cases:\n" + "".join(
    f"  - {{id: n{n}, input: {{shape: [{n}, 9]}}, kernel: {{shape: [3, 3]}}}}\n"
    for n in range(5, 10)
)

CLEAN_FILE = """\
cases:
  - id: a
    input: {shape: [10, 10], fill: uniform, scale: 0.001}
    kernel: sobel-x
    bias: true
    stride: 2
    padding: same-lower
    border: reflect
    dtype: float64
"""
PLAIN_KEYS = "input: {shape: [4, 4]}, kernel: box"


def contents(case):
    """Return a case's problem and numbers in a form that `==` can compare."""
    (layer,) = case.layers
    return layer.problem, {k: v.tobytes() for k, v in operands_of(layer).tensors.items()}
