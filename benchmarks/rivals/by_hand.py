"""The same checks as a parametrised pytest module. CASES gives their number."""

import functools
import os

import numpy as np
import pytest
from calls import BACKENDS, arrays, caller, geometries

caller = functools.cache(caller)


def reference(image, kernel, stride, padding):
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, padding), kernel.shape)
    return np.einsum("hwij,ij->hw", windows[::stride, ::stride], kernel, dtype=np.float64)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("number", "geometry"), list(enumerate(geometries(int(os.environ["CASES"]))))
)
def test_convolution(number, geometry, backend):
    height, width, k, stride, padding = geometry
    image, kernel = arrays(number, height, width, k)
    applied = kernel[::-1, ::-1] if backend == "scipy-convolve" else kernel
    actual = caller(backend)(image, kernel, stride, padding)
    np.testing.assert_allclose(actual, reference(image, applied, stride, padding), rtol=1e-5)
