"""Tensors from .npy files and images."""

import numpy as np
import pytest
from PIL import Image

from conformance import InputError
from conformance.cases.data import operands_of
from conformance.cases.tensor_files import SUITE


def test_layouts_are_converted_to_channels_first(load_case, tmp_path):
    image, kernel = np.arange(24.0).reshape(2, 4, 3), np.arange(12.0).reshape(1, 2, 3, 2)
    np.save(tmp_path / "x.npy", np.asfortranarray(image.astype(">f4")))
    case = load_case(
        f"input: {{file: x.npy, layout: HWC}}, kernel: {{values: {kernel.tolist()}, layout: hwio}}"
    )
    operands = operands_of(case.layers[0])
    assert np.array_equal(operands.input, image.transpose(2, 0, 1)[None])
    assert np.array_equal(operands.kernel, kernel.transpose(3, 2, 0, 1))


COLOUR = np.arange(60, dtype=np.uint8).reshape(4, 5, 3) * 4
GREY = COLOUR[..., 0]


@pytest.mark.parametrize(
    ("image", "kernel", "planes"),
    [
        (Image.fromarray(GREY), "box", GREY[None]),
        (Image.fromarray(GREY).convert("LA"), "box", GREY[None]),
        (Image.fromarray(GREY).convert("P"), "box", GREY[None]),
        (Image.fromarray(GREY).convert("RGB"), "{shape: [1, 1, 1, 1]}", GREY[None]),
        (Image.fromarray(GREY.astype(np.uint16) * 256), "box", GREY[None] * 256.0),
        (Image.fromarray(COLOUR), "box", COLOUR.transpose(2, 0, 1)),
        (Image.fromarray(COLOUR).quantize(), "box", COLOUR.transpose(2, 0, 1)),
        (
            Image.fromarray(COLOUR).convert("RGBA"),
            "{shape: [2, 3, 1, 1]}",
            COLOUR.transpose(2, 0, 1),
        ),
        (
            Image.fromarray(np.dstack([COLOUR, GREY])),
            "{shape: [1, 4, 1, 1]}",
            np.dstack([COLOUR, GREY]).transpose(2, 0, 1),
        ),
    ],
)
def test_images_give_their_pixel_values(load_case, tmp_path, image, kernel, planes):
    image.save(tmp_path / "photo.PNG")
    case = load_case(f"input: {{file: photo.PNG}}, kernel: {kernel}")
    assert np.array_equal(operands_of(case.layers[0]).input, planes[None])


def test_files_that_cannot_be_read_whole_are_refused(load_case, tmp_path):
    np.save(tmp_path / "pickled.npy", np.array([{}]), allow_pickle=True)
    (tmp_path / "cut.png").write_bytes((SUITE / "shapes.png").read_bytes()[:400])
    (tmp_path / "deep.ppm").write_bytes(b"P6 4 4 65535 " + bytes(96))
    (tmp_path / "twelve.ppm").write_bytes(b"P6 4 4 4095 " + bytes(96))
    (tmp_path / "script.png").write_bytes(b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 4 4\n")
    page = Image.fromarray(GREY)
    page.save(tmp_path / "pages.tiff", save_all=True, append_images=[page])
    for name, message in (
        ("pickled.npy", "not a .npy"),
        ("cut.png", "cannot be read"),
        ("deep.ppm", "16-bit"),
        ("twelve.ppm", "would be rescaled"),
        ("script.png", "is none of"),
        ("pages.tiff", "several frames"),
    ):
        with pytest.raises(InputError, match=message):
            load_case(f"input: {{file: {name}}}, kernel: box")


def test_one_file_serves_a_kernel_and_its_transpose(load_text, tmp_path):
    np.save(tmp_path / "k.npy", np.arange(4.0).reshape(1, 1, 2, 2))
    keys = "input: {shape: [1, 2, 3, 3]}, kernel: {file: k.npy, layout: hwio}"
    cases = load_text(f"cases: [{{id: a, {keys}}}, {{id: b, op: conv-transpose, {keys}}}]")
    kernels = [case.layers[0].sources["kernel"].ravel().tolist() for case in cases]
    assert kernels == [[0, 2, 1, 3], [0, 1, 2, 3]]
