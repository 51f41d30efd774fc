"""A convolution as a plain NumPy loop: conformance run --backend examples/naive.py:my_conv"""

import numpy as np


def my_conv(input, kernel, bias, stride, pads, dilation, groups):
    """It takes no `border`, so cases with another border than zeros are `unsupported`."""
    image = np.pad(input.astype(np.float64), ((0, 0), (0, 0), *pads))
    filters, channels, kernel_height, kernel_width = kernel.shape
    height = (image.shape[2] - dilation[0] * (kernel_height - 1) - 1) // stride[0] + 1
    width = (image.shape[3] - dilation[1] * (kernel_width - 1) - 1) // stride[1] + 1
    if height < 1 or width < 1:
        raise ValueError("the kernel does not fit in the padded image")

    image = image.reshape(len(image), groups, channels, *image.shape[2:])
    weights = kernel.astype(np.float64).reshape(groups, -1, *kernel.shape[1:])
    output = np.zeros((len(image), groups, filters // groups, height, width))
    for row, column in np.ndindex(kernel_height, kernel_width):
        shifted = image[..., row * dilation[0] :: stride[0], column * dilation[1] :: stride[1]]
        tap = weights[..., row, column]
        output += np.einsum("ngchw,gfc->ngfhw", shifted[..., :height, :width], tap)
    output = output.reshape(len(image), filters, height, width)
    if bias is not None:
        output += bias.astype(np.float64)[:, None, None]

    if input.dtype.kind in "iu":
        limits = np.iinfo(input.dtype)
        output = np.rint(output).clip(limits.min, limits.max)
    return output.astype(input.dtype)
