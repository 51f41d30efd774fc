"""A case holds what its author gave: nothing is converted, rounded or defaulted unnoticed."""

import re

import numpy as np
import pytest
from PIL import Image

from conformance import InputError
from conformance.cases.data import operands_of
from conformance.cases.integers import RoundedIntegerWarning
from conformance.cases.loader import load_cases
from conformance.cases.tensor_files import read_image

PLAIN = "input: {shape: [4, 4]}, kernel: box"
ODD = 2**53 + 1
COLOUR = np.arange(72, dtype=np.uint8).reshape(4, 6, 3)
GREY = COLOUR[..., 0]


@pytest.fixture
def one(write):
    return lambda keys: load_cases([write("case.yaml", f"cases: [{{id: a, {keys}}}]")])[0]


@pytest.mark.parametrize("pixels", [GREY, GREY * np.uint16(300), GREY / np.float32(7), COLOUR])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_tiff_is_read_as_stored_in_every_orientation(tmp_path, pixels, compression):
    path = tmp_path / "turned.tif"
    for orientation in range(1, 9):
        Image.fromarray(pixels).save(path, tiffinfo={274: orientation}, compression=compression)
        assert np.array_equal(read_image(path, None), np.atleast_3d(pixels).transpose(2, 0, 1))


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp"])
def test_exif_turns_no_other_image(tmp_path, suffix):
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


@pytest.mark.parametrize("dtype", ["int64", "float64"])
@pytest.mark.parametrize(
    "keys",
    [
        f"input: [[{ODD}]], kernel: [[1]]",
        f"input: [[0.5, -{ODD}]], kernel: [[1]]",
        f"input: [[1]], kernel: [[{ODD}]]",
        f"input: {{values: [[{ODD}]], scale: 0.5}}, kernel: [[1]]",
        f"input: {{values: [[1]], offset: {ODD}}}, kernel: [[1]]",
        f"input: {{shape: [1, 1], fill: {ODD}}}, kernel: [[1]]",
        f"input: {{shape: [1, 1], set: [{{at: [0, 0], value: {ODD}}}]}}, kernel: [[1]]",
        "input: {file: odd.npy}, kernel: [[1]]",
        "input: {file: odd.npy, offset: -9e15}, kernel: [[1]]",
        f"{PLAIN}, bias: [{ODD}]",
        f"{PLAIN}, bias: {{fill: {ODD}}}",
        f"input: [[1]], kernel: [[1]], expect: {{values: [[{ODD}]]}}",
    ],
)
def test_an_integer_past_the_reference_is_named_exactly(one, tmp_path, keys, dtype):
    np.save(tmp_path / "odd.npy", [[ODD]])
    with pytest.raises(InputError, match=f"{ODD} is too large for the reference"):
        one(f"{keys}, dtype: {dtype}")


def test_the_dtype_is_blamed_only_for_what_it_cannot_hold(one):
    with pytest.raises(InputError, match=f"int32 cannot hold {ODD};"):
        one(f"input: [[{ODD}]], kernel: [[1]], dtype: int32")
    case = one(f"input: [[{ODD - 2}]], kernel: [[1]], dtype: int64")
    assert operands_of(case.layers[0]).input.item() == ODD - 2


@pytest.mark.parametrize(
    "keys",
    [
        "input: [[16777217]], kernel: [[1]]",
        "input: {file: wide.npy}, kernel: [[1]]",
        "input: [[1]], kernel: [[16777217]], dtype: int16",
    ],
)
def test_an_integer_that_a_float_rounds_gives_a_warning(one, tmp_path, keys):
    np.save(tmp_path / "wide.npy", [[16777217]])
    with pytest.warns(RoundedIntegerWarning, match="float32 rounds the integer 16777217 to 1677"):
        one(keys)


@pytest.mark.filterwarnings("error")
def test_a_number_that_is_kept_or_has_a_point_gives_none(one):
    case = one("input: [[16777218, 16777217.0]], kernel: [[1]]")
    assert operands_of(case.layers[0]).input.ravel().tolist() == [16777218, 16777216]


@pytest.mark.parametrize(
    "keys",
    [
        "input: [1, 3, 224, 224], kernel: [64, 3, 7, 7], stride: 2, padding: 3",
        "input: [1, 3, 224, 224], kernel: [64, 1, 7, 7]",
        "input: [1, 8, 9, 12], kernel: [8, 1, 3, 2], groups: 8",
        "input: [1, 32, 24, 3], kernel: [5, 5, 3, 16]",
        "input: [1, 4, 100], kernel: [8, 4, 3]",
        "input: [1, 8, 4, 5], kernel: [8, 2, 4, 4], op: conv-transpose",
        "input: [1, 2, 8, 9, 7], kernel: [4, 2, 3, 3, 3]",
        "input: [28, 28], kernel: [3, 3]",
        "input: [1, 1, 28, 28], kernel: [3, 3]",
        "input: [1, 1, 28], kernel: {shape: [8, 1, 3]}",
        "input: {shape: [1, 1, 28]}, kernel: [8, 1, 3]",
        "input: [1, 3, 9, 9], kernel: box",
        "input: {shape: [1, 3, 9, 9]}, kernel: [4, 3, 3, 3]",
        "input: [1, 3, 9, 9], layers: [{kernel: [4, 3, 3, 3]}]",
    ],
)
def test_a_bare_shape_is_refused(one, keys):
    with pytest.raises(InputError, match=r"Write `\{shape: (\[.*\])\}`, or `\{values: \1\}`"):
        one(keys)


@pytest.mark.parametrize(
    "keys",
    [
        "input: [1, 2, 3, 4], kernel: [1, 1]",
        "input: [1, 2, 3], kernel: [1, 2, 1]",
        "input: [3, 1, 4, 1, 5], kernel: [1, 2, 1]",
        "input: [5, 7, 9], kernel: [1, 1, 1]",
        "input: [1, 1, 1], kernel: [1, 1, 1]",
        "input: {shape: [1, 2, 16]}, kernel: [1, 2, 1]",
        "input: {shape: [16]}, kernel: [2, 1, 3]",
        "input: [3, 1, 4], kernel: [1, -1]",
        "input: [1, 4, 100], kernel: [8, 4, 3], expect: {values: [324]}",
        "input: {values: [1, 3, 224, 224]}, kernel: {values: [64, 3, 7, 7]}",
        "input: {values: [1, 4, 100]}, kernel: {values: [8, 4, 3]}",
        "input: {values: [1, 1, 28]}, kernel: [8, 1, 3]",
    ],
)
def test_a_signal_is_no_shape(one, keys):
    assert one(keys).layers[0].problem.rank == 1


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("stride:", ":5: stride"),
        ("description:", ":5: description"),
        ("bias: {fill: }", ":5: bias.fill"),
        ("layers:\n  - stride: 1\n  - border:", ":7: layers[1].border"),
        ("sweep:\n    stride:\n    - 1\n    -", ":8: sweep.stride[1]"),
        ("sweep: {setting: {plain: {padding}}}", ":5: sweep.setting.plain.padding"),
        ("stride: 1\nanchors: {common: {border: }}", ":6: anchors.common.border"),
    ],
)
def test_a_blank_key_is_refused_at_any_depth(write, text, place):
    path = write("case.yaml", f"cases:\n- id: a\n  input: [[1]]\n  kernel: [[1]]\n  {text}\n")
    with pytest.raises(InputError, match=re.escape(f"{place}: it is blank")):
        load_cases([path])


def test_nothing_may_be_said_in_words_and_a_baseline_may_have_blanks(one, write):
    said = one(f"{PLAIN}, bias: none, stride: ~, border: null, description: ''")
    assert said.layers[0].problem == one(PLAIN).layers[0].problem
    assert load_cases([write("b.yaml", "baseline: 1\nbackends:\n- entries:\n  - reason:")]) == []
