"""The built-in backends. Adding one takes a file in this folder and a line below."""

from typing import NamedTuple

ENTRY_POINT_GROUP = "conformance.backends"


class Registration(NamedTuple):
    adapter: str
    """`module:class` in this package."""
    extra: str
    """The extra that installs its library."""
    may_use_gpu: bool = False


BUILT_IN = {
    "scipy-correlate": Registration("scipy_ndimage:Correlate", "scipy"),
    "scipy-convolve": Registration("scipy_ndimage:Convolve", "scipy"),
    "opencv": Registration("opencv:Filter2D", "opencv"),
    "torch": Registration("pytorch:Conv", "torch"),
    "tensorflow": Registration("tensorflow:Conv", "tensorflow", may_use_gpu=True),
    "scipy-correlate2d": Registration("scipy_signal:Correlate2D", "scipy"),
    "scipy-convolve2d": Registration("scipy_signal:Convolve2D", "scipy"),
    "scipy-fftconvolve": Registration("scipy_signal:FFTConvolve", "scipy"),
    "keras": Registration("keras:Layers", "keras", may_use_gpu=True),
    "jax": Registration("jax:Conv", "jax"),
    "onnxruntime": Registration("onnxruntime:Conv", "onnxruntime", may_use_gpu=True),
    "openvino": Registration("openvino:Convolution", "openvino"),
    "litert": Registration("litert:Conv", "litert"),
    "opencv-dnn": Registration("opencv_dnn:Net", "opencv-dnn"),
    "torch-cuda": Registration("pytorch:CudaConv", "torch", may_use_gpu=True),
    "jax-cuda": Registration("jax:CudaConv", "jax-cuda", may_use_gpu=True),
}

DEFAULT = ("scipy-correlate", "scipy-convolve", "opencv", "torch", "tensorflow")
