"""A backend that declares how it differs: conformance run --backend examples/declared.py:FFT"""

import numpy as np


class FFT:
    """True convolution through the FFT, in float32 or float64."""

    # Plain data, so this file needs no import of ours. `@conformance.backend(...)` sets the same.
    conformance = {
        "conventions": {"flip": True},
        "dtypes": ["float32", "float64"],
        "algorithm": "fft",
    }

    def __call__(self, input, kernel, pads):
        image = np.pad(input, ((0, 0), (0, 0), *pads))
        size, (height, width) = image.shape[2:], kernel.shape[2:]
        if height > size[0] or width > size[1]:
            raise ValueError("the kernel does not fit in the padded image")
        spectrum = np.einsum("nchw,fchw->nfhw", np.fft.rfft2(image), np.fft.rfft2(kernel, size))
        return np.fft.irfft2(spectrum, size)[:, :, height - 1 :, width - 1 :].astype(input.dtype)
