"""A property test of PyTorch as anyone would write it. It prints its cases a second."""

import sys
import time

import numpy as np
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

CASES = int(sys.argv[1])


def pair(least, most):
    return st.tuples(st.integers(least, most), st.integers(least, most))


def reference(x, w, stride, padding, dilation, groups):
    x = np.pad(x, ((0, 0), (0, 0), *[(pad, pad) for pad in padding]))
    spans = [d * (k - 1) + 1 for k, d in zip(w.shape[2:], dilation, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(x, spans, (2, 3))
    windows = windows[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    windows = windows.reshape(len(x), groups, -1, *windows.shape[2:])
    y = np.einsum("ngchwij,gocij->ngohw", windows, w.reshape(groups, -1, *w.shape[1:]))
    return y.reshape(len(x), len(w), *y.shape[3:])


@settings(max_examples=CASES, derandomize=True, deadline=None, suppress_health_check=HealthCheck)
@given(pair(1, 2), pair(1, 4), pair(0, 8), pair(1, 4), pair(1, 3), pair(0, 2), pair(1, 2))
def test_conv2d(counts, channels, room, taps, stride, padding, dilation):
    (batch, groups), (inputs, outputs), rng = counts, channels, np.random.default_rng(0)
    size = [d * (k - 1) + 1 + more for k, d, more in zip(taps, dilation, room, strict=True)]
    x = rng.integers(-9, 10, (batch, groups * inputs, *size)).astype(np.float32)
    w = rng.integers(-9, 10, (groups * outputs, inputs, *taps)).astype(np.float32)
    settings = stride, padding, dilation, groups
    y = torch.nn.functional.conv2d(torch.from_numpy(x), torch.from_numpy(w), None, *settings)
    np.testing.assert_allclose(y.numpy(), reference(x, w, *settings), rtol=1e-5)


start = time.perf_counter()
test_conv2d()
print(f"{CASES / (time.perf_counter() - start):,.0f} a second")
