"""An image is read as it is stored: never turned, converted or rescaled."""

import numpy as np
import pytest
from PIL import Image

from conformance import InputError
from conformance.cases.tensor_files import read_image

COLOUR = np.arange(72, dtype=np.uint8).reshape(4, 6, 3)
GREY = COLOUR[..., 0]


@pytest.mark.parametrize("pixels", [GREY, GREY * np.uint16(300), GREY / np.float32(7), COLOUR])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_tiff_is_read_as_stored_in_every_orientation(tmp_path, pixels, compression):
    path = tmp_path / "turned.tif"
    for orientation in range(1, 9):
        Image.fromarray(pixels).save(path, tiffinfo={274: orientation}, compression=compression)
        assert np.array_equal(read_image(path, None), np.atleast_3d(pixels).transpose(2, 0, 1))


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp"])
def test_exif_orientation_is_ignored_in_png_jpeg_and_webp(tmp_path, suffix):
    path, exif, read = tmp_path / f"turned.{suffix}", Image.Exif(), []
    for exif[274] in range(1, 9):
        Image.fromarray(COLOUR).save(path, exif=exif)
        read.append(read_image(path, None))
    assert all(np.array_equal(pixels, read[0]) for pixels in read)


def test_a_tiff_keeps_its_signs(tmp_path):
    path, signed = tmp_path / "signed.tif", np.array([[-3, 5]], np.int8)
    Image.fromarray(signed.view(np.uint8)).save(path, tiffinfo={339: 2})
    assert read_image(path, None).tolist() == [[[-3, 5]]]
    Image.fromarray(signed.astype(np.int32)).save(path)
    assert read_image(path, None).tolist() == [[[-3, 5]]]
    sample_format = b"\x53\x01\x03\x00\x01\x00\x00\x00"  # Pillow cannot write it as unsigned.
    path.write_bytes(path.read_bytes().replace(sample_format + b"\2", sample_format + b"\1"))
    assert read_image(path, None).tolist() == [[[2**32 - 3, 5]]]


@pytest.mark.parametrize(
    ("name", "mode", "options", "message"),
    [
        ("a.jpg", "CMYK", {}, "CMYK colour"),
        ("a.tif", "CMYK", {}, "CMYK colour"),
        ("a.tif", "YCbCr", {}, "YCbCr colour"),
        ("a.tif", "YCbCr", {"compression": "tiff_lzw"}, "YCbCr colour"),
        ("a.tif", "LAB", {}, "LAB colour"),
        ("a.tif", "L", {"tiffinfo": {262: 0}}, "inverted grey"),
    ],
)
def test_an_image_is_never_converted(tmp_path, name, mode, options, message):
    Image.new(mode, (4, 4)).save(tmp_path / name, **options)
    with pytest.raises(InputError, match=message):
        read_image(tmp_path / name, None)
