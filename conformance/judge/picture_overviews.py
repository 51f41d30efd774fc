"""Scale a whole plane down to a small PNG, for tensors that a crop shows only a corner of."""

import io

import numpy as np

from conformance.reference.dtypes import Array
from conformance.reference.problem import Shape
from conformance.results.pictures import Box

_LONGEST_PHOTO, _LONGEST_MAP = 256, 128
_LEVELS = 16
_BLUE, _ORANGE, _VIOLET, _RED = (47, 127, 240), (235, 120, 20), (162, 63, 240), (229, 40, 50)
# The smallest error is drawn this strongly, so that it shows beside the largest.
_FAINTEST_ERROR = 0.5

Range = tuple[float, float]


def photo_range(tensor: Array) -> Range | None:
    """Return the values of black and white, if a tensor looks like grey or colour pixels."""
    if tensor.ndim != 4 or tensor.shape[1] not in (1, 3):
        return None
    low, high = float(tensor.min()), float(tensor.max())
    if not 0 <= low < high < np.inf:
        return None
    return 0, 1 if high <= 1 else 255 if 64 < high <= 255 else high


def range_beside(photo: Range, output: Array) -> Range | None:
    """Return black and white for a photo's output: the photo's own, if they suit it."""
    low, high = float(output.min()), float(output.max())
    if output.shape[1] not in (1, 3) or not -np.inf < low < high < np.inf:
        return None
    return photo if photo[0] <= low and photo[1] / 4 < high <= photo[1] else (low, high)


def photo(tensor: Array, item: int, span: Range) -> Box:
    planes = np.stack([_averaged(plane, _LONGEST_PHOTO) for plane in tensor[item]], axis=-1)
    levels = np.nan_to_num((planes - span[0]) / (span[1] - span[0])).clip(0, 1)
    pixels = np.rint(255 * levels).astype(np.uint8)
    data = _png(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)
    return Box(tensor.shape, (item,), pixels.shape[:2], "photo", data, span)


def heat_map(tensor: Array, at: Shape) -> Box:
    """Draw the plane at these leading indices. A block shows its value furthest from zero."""
    plane = np.atleast_2d(tensor[at]).astype(np.float32)
    low, high = _pooled(np.minimum, plane), _pooled(np.maximum, plane)
    extreme = np.where(high >= -low, high, low)
    peak = float(np.abs(extreme).max(initial=0, where=np.isfinite(extreme)))
    levels = np.ceil(_LEVELS * np.abs(extreme) / (peak or 1)) + _LEVELS * (extreme < 0)
    strengths = np.linspace(0.1, 1, _LEVELS)
    palette = [*_shades(_BLUE, strengths), *_shades(_ORANGE, strengths)]
    data = _indexed_png(levels, np.isfinite(extreme), palette)
    return Box(tensor.shape, at, extreme.shape, "heat-map", data, (-peak, peak))


def error_map(output: Array, expected: Array, wrong: Array) -> Box:
    """Draw each block's largest error over all planes, so that one wrong element still shows."""
    errors = np.where(wrong, np.abs(output.astype(expected.dtype) - expected), -1)
    planar = min(errors.ndim - 2, 2)
    largest = _pooled(np.maximum, np.atleast_2d(errors.max(tuple(range(errors.ndim - planar)))))
    peak = float(largest.max(initial=0, where=np.isfinite(largest)))
    levels = np.where(largest < 0, 0, np.maximum(np.ceil(_LEVELS * largest / (peak or 1)), 1))
    palette = _shades(_RED, np.linspace(_FAINTEST_ERROR, 1, _LEVELS))
    data = _indexed_png(levels, np.isfinite(largest), palette)
    return Box(output.shape, (), largest.shape, "error-map", data, (0, peak))


def _step(plane: Array, longest: int) -> int:
    return int(-(-max(plane.shape) // longest))


def _averaged(plane: Array, longest: int) -> Array:
    from PIL import Image

    return np.asarray(Image.fromarray(plane.astype(np.float32)).reduce(_step(plane, longest)))


def _pooled(combine: np.ufunc, plane: Array) -> Array:
    step = _step(plane, _LONGEST_MAP)
    for axis, size in enumerate(plane.shape):
        plane = combine.reduceat(plane, np.arange(0, size, step), axis)
    return plane


def _shades(colour: tuple[int, int, int], strengths: Array) -> list[tuple[int, ...]]:
    """Vary the opacity, so that a map suits both a light and a dark page."""
    return [(*colour, round(255 * strength)) for strength in strengths]


def _indexed_png(levels: Array, is_finite: Array, shades: list[tuple[int, ...]]) -> bytes:
    """Level 0 is transparent, and NaN and Inf are violet."""
    palette = [(0, 0, 0, 0), *shades, (*_VIOLET, 255)]
    indices = np.where(is_finite, levels, len(palette) - 1).astype(np.uint8)
    return _png(indices, bytes(part for colour in palette for part in colour))


def _png(pixels: Array, palette: bytes = b"") -> bytes:
    from PIL import Image  # Only a run with a large tensor pays for the import.

    image = Image.fromarray(pixels)
    if palette:
        image.putpalette(palette, "RGBA")
    image.save(file := io.BytesIO(), "PNG", compress_level=3)
    return file.getvalue()
