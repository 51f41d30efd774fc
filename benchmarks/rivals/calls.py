"""The cases of the speed benchmark, and the library calls that anyone would write for them."""

import random

import numpy as np

BACKENDS = ("scipy-correlate", "scipy-convolve", "opencv", "torch", "tensorflow")


def geometries(count, seed=0):
    """Return (height, width, kernel, stride, padding) for each case."""
    rng = random.Random(seed)
    return [
        (rng.randint(8, 32), rng.randint(8, 32), k, rng.randint(1, 3), rng.randint(0, k // 2))
        for k in rng.choices((3, 5, 7), k=count)
    ]


def arrays(number, height, width, k):
    rng = np.random.default_rng(number)
    return (rng.integers(-9, 10, shape).astype(np.float32) for shape in ((height, width), (k, k)))


def caller(backend):
    """Import a library, and return its `f(image, kernel, stride, padding)`."""

    def trimmed(same_size, k, stride, padding):
        cut = k // 2 - padding
        return same_size[cut : -cut or None : stride, cut : -cut or None : stride]

    if backend.startswith("scipy"):
        from scipy import ndimage

        function = getattr(ndimage, backend.removeprefix("scipy-"))
        return lambda x, w, s, p: trimmed(function(x, w, mode="constant"), len(w), s, p)
    if backend == "opencv":
        import cv2

        return lambda x, w, s, p: trimmed(
            cv2.filter2D(x, -1, w, borderType=cv2.BORDER_CONSTANT), len(w), s, p
        )
    if backend == "torch":
        import torch

        def conv2d(x, w, s, p):
            x, w = torch.from_numpy(x)[None, None], torch.from_numpy(w)[None, None]
            return torch.nn.functional.conv2d(x, w, stride=s, padding=p)[0, 0].numpy()

        return conv2d
    import tensorflow as tf

    def conv(x, w, s, p):
        pads = [[0, 0], [p, p], [p, p], [0, 0]]
        return tf.nn.conv2d(x[None, :, :, None], w[:, :, None, None], s, pads).numpy()[0, :, :, 0]

    return conv
