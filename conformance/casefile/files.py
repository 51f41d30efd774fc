"""Tensors from `.npy` files and images."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from conformance.casefile import bounds
from conformance.errors import InputError
from conformance.meaning.dtypes import DTYPES, Array

# Pillow's other readers narrow deep pixels unseen, and its PostScript reader runs the file.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM")


def read_npy(path: Path) -> Array:
    try:
        # Mapping reads only the header, so that the size is checked before memory is spent.
        mapped = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except Exception as error:  # NumPy's header parser raises whatever its parts do.
        raise InputError(f"{path} is not a .npy file of plain numbers: {error}") from None
    bounds.check_tensor(f"array in {path}", mapped.shape)
    if mapped.dtype == np.dtype("V2"):  # NumPy has no name under which to save bfloat16.
        return np.array(mapped).view(DTYPES["bfloat16"].numpy)
    if mapped.dtype.kind not in "biuf":
        raise InputError(f"{path} holds {mapped.dtype}, not real numbers")
    return np.array(mapped, mapped.dtype.newbyteorder("="), order="C")


def read_image(path: Path, channels: int | None) -> Array:
    """Return the stored pixel values as C,H,W.

    `channels` is the number that the kernel takes, if it says. Alpha is kept only when asked for
    in this way, and a grey picture is one channel unless three are.
    """
    from PIL import Image, UnidentifiedImageError

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            bounds.check_tensor(f"image in {path}", (len(image.getbands()), *image.size))
            if loss := _loss(image):
                raise InputError(f"{path} has {loss}; use .npy")
            is_paletted = image.mode in ("P", "PA")
            has_alpha = is_paletted or image.mode in ("RGBA", "LA")
            plain = {"P": "RGBA", "PA": "RGBA", "1": "L", "CMYK": "RGB", "YCbCr": "RGB"}
            pixels = np.asarray(image.convert(plain[image.mode]) if image.mode in plain else image)
    except InputError:
        raise
    except UnidentifiedImageError:
        raise InputError(f"{path} is none of: .npy, {', '.join(_FORMATS)}") from None
    except Image.DecompressionBombError:
        raise InputError(f"{path} has more pixels than Pillow's limit; use .npy") from None
    except Exception as error:  # Pillow's decoders share no base class for a damaged file.
        raise InputError(f"{path} cannot be read as an image: {error}") from None
    planes = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    if has_alpha and channels != len(planes):
        planes = planes[:-1]
    may_be_grey = channels == 1 or (is_paletted and channels is None)
    return planes[:1] if may_be_grey and (planes == planes[0]).all() else planes


def _loss(image: Any) -> str | None:
    """Say what Pillow would drop or change in reading this image."""
    if getattr(image, "is_animated", False) and image.format != "MPO":  # A photo's previews.
        return "several frames, of which only one would be read"
    for decoder, _, _, settings in image.tile:
        if image.mode in ("RGB", "RGBA", "LA") and re.search(";16|65535", str(settings)):
            return "16-bit colour, which would be cut to 8"
        if decoder.startswith("ppm") and image.mode != "1" and settings[-1] not in (255, 65535):
            return f"the maximum {settings[-1]}, so its values would be rescaled"
    return None
