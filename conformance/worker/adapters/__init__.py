"""The built-in backends. Adding one takes a file in this folder and a line below."""

from typing import NamedTuple

ENTRY_POINT_GROUP = "conformance.backends"


class Registration(NamedTuple):
    adapter: str
    """`module:class` in this package."""
    extra: str
    """The extra that installs its library."""


BUILT_IN = {
    "scipy-correlate": Registration("scipy_ndimage:Correlate", "scipy"),
    "scipy-convolve": Registration("scipy_ndimage:Convolve", "scipy"),
    "opencv": Registration("opencv:Filter2D", "opencv"),
    "torch": Registration("pytorch:Conv", "torch"),
    "tensorflow": Registration("tensorflow:Conv", "tensorflow"),
}

DEFAULT = ("scipy-correlate", "scipy-convolve", "opencv", "torch", "tensorflow")
