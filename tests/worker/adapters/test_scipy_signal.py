"""The scipy.signal adapters."""

import pytest

from conformance import api
from tests.helpers.adapters import BACKENDS, backend_param


@pytest.mark.parametrize(
    "name", [backend_param(name) for name in BACKENDS if name.startswith("scipy")]
)
def test_scipy_signal_declines_a_kernel_that_it_would_take_for_the_image(name, write):
    cases = """
        cases:
          - {id: larger, input: {shape: [2, 3]}, kernel: {shape: [2, 4]}, expect: {error: true}}
          - {id: equal, input: {shape: [2, 3]}, kernel: {shape: [2, 3]}}
          - {id: across, input: {shape: [3, 2]}, kernel: {shape: [2, 3]}, expect: {error: true}}
    """
    larger, equal, across = api.run(write("cases.yaml", cases), name).cells
    assert (larger.verdict, "SciPy documents" in larger.detail) == ("unsupported", True)
    assert equal.verdict in ("agree", "differs")
    assert across.verdict == "agree"
