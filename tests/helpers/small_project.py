"""Four cases, and a backend whose faults a test chooses.

The `backend` fixture writes both into the test's folder, and the `run` fixture runs them.
"""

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

BACKEND_NAME = "mine.py:conv"
# Conditions for the `backend` fixture, which hold in the cases `wide` and `double`.
WIDE = "kernel.shape[-1] == 4"
DOUBLE = "input.dtype == np.float64"
