"""The reference beside `onnx.reference`, in time and in peak memory.

python -m benchmarks.reference
"""

import timeit
import tracemalloc
from functools import partial

import numpy as np
from onnx import helper
from onnx.reference import ReferenceEvaluator

from conformance.reference.geometry import Axis
from conformance.reference.problem import Problem
from conformance.reference.sums import Sums
from conformance.reference.tensors import Operands


def resnet50():
    """Yield (channels, filters, height, width, kernel, stride) for each distinct layer."""
    yield 3, 64, 224, 224, 7, 2
    channels, size = 64, 56
    for width, stride in (64, 1), (128, 2), (256, 2), (512, 2):
        small = size // stride
        yield from ((channels, width, size, size, 1, 1), (width, width, size, size, 3, stride))
        yield from (
            (width, 4 * width, small, small, 1, 1),
            (channels, 4 * width, size, size, 1, stride),
        )
        yield from ((4 * width, width, small, small, 1, 1), (width, width, small, small, 3, 1))
        channels, size = 4 * width, small


PEAK = 9
WORKLOADS = {
    "ResNet-50's layers": list(dict.fromkeys(resnet50())),
    "4K grey, 3x3": [(1, 1, 2160, 3840, 3, 1)],
    "512x512, 21x21": [(1, 1, 512, 512, 21, 1)],
}


def ours(x, w, stride, peaks=None):
    """A run knows the peaks of the data that it generates, and must scan any that it is given."""
    pad = w.shape[2] // 2
    axes = tuple(Axis.forward(size, w.shape[2], stride, 1, (pad, pad)) for size in x.shape[2:])
    return Sums(
        Problem(1, x.shape[1], len(w), axes), Operands({"input": x, "kernel": w}, peaks)
    ).values


def theirs(x, w, stride):
    node = helper.make_node(
        "Conv", ["x", "w"], ["y"], strides=[stride] * 2, pads=[w.shape[2] // 2] * 4
    )
    return ReferenceEvaluator(node).run(None, {"x": x, "w": w})[0]


def measure(function, calls):
    outputs = [function(*call) for call in calls]
    seconds = min(timeit.repeat(lambda: [function(*call) for call in calls], number=1, repeat=5))
    tracemalloc.start()
    for call in calls:
        function(*call)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return outputs, seconds, peak


def main():
    rng = np.random.default_rng(0)

    def integers(*shape):
        return rng.integers(-PEAK, PEAK + 1, shape).astype(np.float32)

    for name, layers in WORKLOADS.items():
        calls = [(integers(1, c, h, w), integers(o, c, k, k), s) for c, o, h, w, k, s in layers]
        expected, their_seconds, their_peak = measure(theirs, calls)
        for data, peaks in ("generated", {"input": PEAK, "kernel": PEAK}), ("given", None):
            outputs, seconds, peak = measure(partial(ours, peaks=peaks), calls)
            assert all(map(np.array_equal, outputs, expected))
            print(
                f"{name:20} {data:10} {seconds:6.3f} s: {their_seconds / seconds:5.1f}x faster, "
                f"{their_peak / peak:5.1f}x less memory"
            )


if __name__ == "__main__":
    main()
