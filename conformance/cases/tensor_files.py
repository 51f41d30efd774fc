"""Tensors from `.npy` files and images."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from conformance.cases import bounds
from conformance.errors import InputError
from conformance.reference.dtypes import DTYPES, Array

# Pillow's other readers silently reduce the bit depth, and its PostScript reader runs the file.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM")
_PHOTOMETRIC, _ORIENTATION, _SAMPLE_FORMAT = 262, 274, 339  # TIFF's tags
_COLOUR_SPACES = {5: "CMYK", 6: "YCbCr", 8: "LAB"}
# Pillow applies a TIFF's orientation tag as it loads. These transposes undo each orientation.
_TURNS_BACK = {
    2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE",
    6: "ROTATE_90", 7: "TRANSVERSE", 8: "ROTATE_270",
}  # fmt: skip

_PACKAGE = Path(__file__).parents[1]
SUITE = _PACKAGE / "suite" if (_PACKAGE / "suite").is_dir() else _PACKAGE.parent / "cases"
"""The shipped cases: inside an installed package, and beside it in a checkout."""
_IN_SUITE = "suite:"


def path_of(name: str, folder: Path) -> Path:
    """Return the path of a tensor's file: beside its case file, or with `suite:`, in the suite."""
    if name.startswith(_IN_SUITE):
        name, folder = name.removeprefix(_IN_SUITE), SUITE
    return folder / name.replace("\\", "/")


def read_npy(path: Path) -> Array:
    try:
        # Mapping reads only the header, so that the size is checked before memory is spent.
        mapped = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except Exception as error:  # NumPy's header parser raises many types of exception.
        raise InputError(f"{path} is not a .npy file of plain numbers: {error}") from None
    bounds.check_tensor(f"array in {path}", mapped.shape)
    if mapped.dtype == np.dtype("V2"):  # NumPy has no name under which to save bfloat16.
        return np.array(mapped).view(DTYPES["bfloat16"].numpy)
    if mapped.dtype.kind not in "biuf":
        raise InputError(f"{path} holds {mapped.dtype}, not real numbers")
    return np.array(mapped, mapped.dtype.newbyteorder("="), order="C")


def read_image(path: Path, channels: int | None) -> Array:
    """Return the stored pixel values as C,H,W.

    `channels` is the number of channels that the kernel takes, if known. Alpha is kept only if
    `channels` counts it. A grey picture that is stored in colour becomes one channel if `channels`
    is 1, or if the picture has a palette and `channels` is None.
    """
    from PIL import Image, UnidentifiedImageError

    try:
        with (
            warnings.catch_warnings(action="ignore"),
            path.open("rb") as file,  # Given a name, Pillow scrambles a TIFF that it has to turn.
            Image.open(file, formats=_FORMATS) as image,
        ):
            bounds.check_tensor(f"image in {path}", (len(image.getbands()), *image.size))
            if loss := _loss(image):
                raise InputError(f"{path} has {loss}; use .npy")
            is_paletted = image.mode in ("P", "PA")
            has_alpha = is_paletted or image.mode in ("RGBA", "LA")
            pixels = _stored_pixels(image)
    except InputError:
        raise
    except UnidentifiedImageError:
        raise InputError(
            f"{path} is none of the supported formats: .npy, {', '.join(_FORMATS)}"
        ) from None
    except Image.DecompressionBombError:
        raise InputError(f"{path} has more pixels than Pillow's limit; use .npy") from None
    except Exception as error:  # Pillow's decoders share no base class for a damaged file.
        raise InputError(f"{path} cannot be read as an image: {error}") from None
    planes = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    if has_alpha and channels != len(planes):
        planes = planes[:-1]
    may_be_grey = channels == 1 or (is_paletted and channels is None)
    return planes[:1] if may_be_grey and (planes == planes[0]).all() else planes


def _stored_pixels(image: Any) -> Array:
    from PIL.Image import Transpose

    tags = dict(image.getexif()) if image.format == "TIFF" else {}
    if turn := _TURNS_BACK.get(tags.get(_ORIENTATION, 1)):
        image.load()
        image = image.transpose(Transpose[turn])
    plain = {"P": "RGBA", "PA": "RGBA", "1": "L"}
    pixels = np.asarray(image.convert(plain[image.mode]) if image.mode in plain else image)
    if tags and image.mode in ("L", "I"):  # Pillow has no int8 and no uint32, but keeps their bits.
        return pixels.view(f"{'i' if tags.get(_SAMPLE_FORMAT) == 2 else 'u'}{pixels.itemsize}")
    return pixels


def _loss(image: Any) -> str | None:
    """Say what Pillow would drop or change in reading this image."""
    is_tiff = image.format == "TIFF"
    space = _COLOUR_SPACES.get(image.tag_v2.get(_PHOTOMETRIC)) if is_tiff else image.mode
    # YCbCr is part of JPEG's compression, which every decoder undoes.
    is_jpeg = "jpeg" in image.info.get("compression", "") if is_tiff else False
    if space in ("CMYK", "LAB") or (space == "YCbCr" and not is_jpeg):
        return f"{space} colour, where grey or RGB is expected"
    # MPO's further frames are only a photo's previews.
    if getattr(image, "is_animated", False) and image.format != "MPO":
        return "several frames, of which only one would be read"
    for decoder, _, _, settings in image.tile:
        if image.mode in ("RGB", "RGBA", "LA") and re.search(";16|65535", str(settings)):
            return "16-bit colour, which would be cut to 8"
        if re.search("'L;I|'RGBa", str(settings)):
            return "inverted grey or premultiplied alpha, so its values would be converted"
        if decoder.startswith("ppm") and image.mode != "1" and settings[-1] not in (255, 65535):
            return f"the maximum {settings[-1]}, so its values would be rescaled"
    return None
