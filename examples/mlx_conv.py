"""MLX keeps its channels last. Declaring that is all that a wrapper has to do."""

import mlx.core as mx


def conv(input, kernel, stride, pads, dilation, groups):
    padding = tuple(map(list, zip(*pads, strict=True)))
    return mx.conv_general(mx.array(input), mx.array(kernel), stride, padding, dilation, 1, groups)


conv.conformance = {
    "layouts": {"input": "nhwc", "kernel": "ohwi", "output": "nhwc"},
    "dtypes": ["float32"],
    "valid_only": True,
}
