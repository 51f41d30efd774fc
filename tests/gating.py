"""A small project for the tests of the gate: cases, and a backend whose faults a test chooses.

PYTEST_DONT_REWRITE: tests import its constants before pytest loads it as a plugin.
"""

import pytest

CASES = """
    cases:
      - id: plain
        input: {shape: [6, 7]}
        kernel: {shape: [3, 3]}
        tags: [quick]
      - id: wide
        input: {shape: [6, 9]}
        kernel: {shape: [2, 4]}
      - id: strided
        input: {shape: [9, 9]}
        kernel: {shape: [3, 3]}
        stride: 2
      - id: double
        input: {shape: [8, 8]}
        kernel: {shape: [3, 3]}
        dtype: float64
"""

BACKEND = """
    import numpy as np

    def conv(input, kernel, stride):
        if {refuses}:
            raise NotImplementedError("not written yet")
        if {flips}:
            kernel = kernel[..., ::-1, ::-1]
        windows = np.lib.stride_tricks.sliding_window_view(input, kernel.shape[2:], (2, 3))
        output = np.einsum("nchwij,ocij->nohw", windows[:, :, :: stride[0], :: stride[1]], kernel)
        if {spoils}:
            output.flat[0] += 1001
        return output

    conv.conformance = dict(library="mine", version="{version}")
"""

MINE = "mine.py:conv"
WIDE = "kernel.shape[-1] == 4"
DOUBLE = "input.dtype == np.float64"


@pytest.fixture
def backend(write, monkeypatch):
    """Write the cases, and return a function that rewrites the backend with the given faults."""
    # A rewrite of the same size within one second would be hidden by cached bytecode.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def backend(refuses=False, flips=False, spoils=False, version="1.0"):
        text = BACKEND.format(refuses=refuses, flips=flips, spoils=spoils, version=version)
        write("mine.py", text)

    write("cases/small.yaml", CASES)
    backend()
    return backend


@pytest.fixture
def run(backend, tmp_path, monkeypatch):
    """Run the project's cases on its backend, in this process."""
    import conformance

    monkeypatch.chdir(tmp_path)
    return lambda paths="cases", **options: conformance.run(paths, MINE, **options)


def cell_of(results, case):
    [cell] = [cell for cell in results.cells if cell.case == case]
    return cell
