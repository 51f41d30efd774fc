"""What every library does on an NVIDIA GPU, where cuDNN computes the convolution."""

from __future__ import annotations

import ctypes
import os
from typing import Any, NamedTuple

TF32 = {"precision": "tf32"}

# These conditions come from the tables of `cudnnConvolutionForward` and its two gradients. The
# tables also need pads below the kernel's size, but that is left out, since a library may pad the
# image itself.
_WINOGRAD = {
    "rank": 2,
    "kernel": [3, 5],
    "square_kernel": True,
    "dtype": ["float32", "float16", "bfloat16"],
}
_FFT_DTYPES = ["float32", "float16"]
_FFT: list[dict[str, Any]] = [
    # One transform of the whole image.
    {"rank": [1, 2], "dtype": _FFT_DTYPES, "padded_height": "<= 256", "padded_width": "<= 256"},
    # Transforms of tiles.
    {"rank": 2, "dtype": _FFT_DTYPES, "kernel": "<= 32"},
    {"rank": [1, 2], "dtype": [*_FFT_DTYPES, "float64"], "kernel_height": 1, "kernel": "<= 256"},
    {"rank": 2, "dtype": [*_FFT_DTYPES, "float64"], "kernel_width": 1, "kernel": "<= 256"},
    {"rank": 3, "dtype": [*_FFT_DTYPES, "float64"], "kernel": "<= 16"},
]


class Device(NamedTuple):
    name: str
    capability: tuple[int, ...] | None = None
    """The compute capability of an NVIDIA GPU, and None for any other device."""


CPU = Device("cpu")


def declaration_for(
    device: Device, allows_tf32: bool = True, removes_dilation: bool = False
) -> dict[str, Any]:
    """Return the keys that a device adds to a library's declaration.

    `removes_dilation` is for a library that rewrites a dilated convolution as plain ones.
    """
    if device.capability is None:
        return {}
    plain = {"stride": 1} if removes_dilation else {"stride": 1, "dilation": 1}
    declaration: dict[str, Any] = {
        # cuDNN may use either algorithm where both apply. The first match counts, so Winograd,
        # which has the larger error, comes first.
        "algorithm": {
            "winograd": {**_WINOGRAD, **plain},
            "fft": [{**condition, **plain} for condition in _FFT],
        },
        "deterministic": False,  # Some of its algorithms sum with atomic additions.
    }
    is_overridden = os.environ.get("NVIDIA_TF32_OVERRIDE") == "0"
    if allows_tf32 and device.capability >= (8, 0) and not is_overridden:
        declaration["dtype_conventions"] = {"float32": TF32}
    return declaration


def first_device() -> Device:
    """Ask the driver for GPU 0, for a library that does not describe its device."""
    driver = ctypes.CDLL("libcuda.so.1")
    handle, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    name = ctypes.create_string_buffer(256)
    if (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(handle), 0)
        or driver.cuDeviceGetName(name, len(name), handle)
        or driver.cuDeviceComputeCapability(ctypes.byref(major), ctypes.byref(minor), handle)
    ):
        raise OSError("the CUDA driver finds no device")
    return Device(name.value.decode(), (major.value, minor.value))
