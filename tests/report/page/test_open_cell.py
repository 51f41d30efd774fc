"""The dialog that a cell opens to: its findings, its pictures and its snippets."""

import ast
import base64
import io
import shlex

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

import conformance
from benchmarks.planted import RIGHT
from conformance.cases.loader import load_cases
from conformance.results.pictures import Gallery
from tests.helpers.backends import right
from tests.helpers.pages import MARKUP, expect, figure, ids, numbers, open_cell, row


def test_the_keyboard_opens_a_cell_to_its_pictures_and_comes_back(visit):
    page = visit(tag="basic")
    page.get_by_text("Clear filters").focus()
    for key in "Tab", "Tab", "ArrowDown", "ArrowRight", "ArrowUp", "Enter":
        page.keyboard.press(key)
    expect(page.locator("[data-fact=flip]")).to_contain_text("turned 180°")
    assert "case=impulse&on=flips_kernel" in page.url
    assert numbers(page, "Kernel") == numbers(page, "Actual") == list("123456789")
    assert numbers(page, "Turned 180°") == numbers(page, "Expected") == list("987654321")
    assert numbers(page, "Error") == [str(n) for n in range(-8, 9, 2)]
    assert numbers(page, "Reference") == list("464696464")
    assert "floor((3 + 1 + 1 - 3) / 1) + 1 = 3" in page.inner_text("[data-fact=shape]")
    page.keyboard.press("Escape")
    expect(row(page, "impulse").locator("a").nth(1)).to_be_focused()
    page.wait_for_url("**/index.html#tag=basic")


def test_the_channel_picker_starts_at_the_worst_and_keeps_to_the_group(visit):
    page = visit(case="channels", on="broken")
    assert page.input_value("[name=filter]") == "4"
    assert page.input_value("[name=channel]") == "2"
    assert numbers(page, "Error") == ["0"] * 6 + ["1000"] + ["0"] * 9
    page.select_option("[name=filter]", "1")
    assert page.input_value("[name=channel]") == "0"
    assert set(numbers(page, "Error")) == {"0"}


def test_every_operator_and_rank_has_four_findings_and_pictures(visit, results):
    page = visit()
    for case in results.cases:
        open_cell(page, case.id, "every_op")
        assert page.locator("[data-fact]").count() == 4
        drawn = page.locator("dialog figcaption strong").all_text_contents()
        assert "Reference" in drawn
        assert ({"Expected", "Actual", "Error"} <= set(drawn)) == (case.id != "invalid")
        assert "undefined" not in page.inner_text("dialog")
    open_cell(page, "nan", "every_op")
    assert numbers(page, "Actual")[0] == "NaN"
    open_cell(page, "box", "flips_kernel")
    assert "This case cannot tell" in page.inner_text("[data-fact=flip]")
    open_cell(page, "stack", "every_op")
    assert "49.0% fewer" in page.inner_text("dialog")
    assert numbers(page, "Width of each layer")[0].endswith("field 9")


def test_the_drawn_coverage_is_the_references(visit, results):
    from conformance.reference.geometry import incidence

    page = visit(case="mirrored")
    problem = next(case for case in results.cases if case.id == "mirrored").layers[0]
    counts = np.outer(*[incidence(axis, "reflect").sum(axis=1) for axis in problem.axes])
    assert numbers(page, "Reference") == [str(count) for count in counts.flat]


def test_a_dropped_pixel_shows_its_zero_gradient_or_the_leak(visit):
    page = visit(case="back", on="every_op")
    assert page.locator("dialog figure .lost").count() == 11
    assert "11 dropped pixels shown, the gradient is exactly 0" in page.inner_text("#picture-notes")
    page.get_by_role("button", name="broken").click()
    expect(page.locator("#picture-notes")).to_contain_text("the gradient leaks into 1")


def test_the_yaml_and_the_command_give_the_same_case_again(visit, results, folder, write):
    named = [replace(backend, in_python=False) for backend in results.backends]
    page = visit(replace(results, backends=named))
    originals = {case.id: case for case in load_cases([folder / "mine.yaml"])}
    for name in "nan", "stack", "up", MARKUP:
        open_cell(page, name, "broken")
        [again] = load_cases([write("again.yaml", page.text_content("[data-snippet=yaml]"))])
        assert again.definition == originals[name].definition
        words = shlex.split(page.text_content("[data-snippet=command]"))
        assert words[3:-1] == ["--backend", "broken", "--case", name, "--out"]


def test_a_function_object_is_rerun_from_python(visit):
    rerun = visit(case=MARKUP, on="broken").text_content("[data-snippet=command]")
    assert ast.literal_eval(rerun.partition("/rerun', ids=")[2]) == [MARKUP]


def test_text_from_cases_and_backends_stays_text(visit):
    page = visit(case=MARKUP, on="broken", tag=MARKUP)
    assert page.inner_text("dialog h2") == page.inner_text(".description") == MARKUP
    assert MARKUP in page.inner_text("[data-fact=agreement]")
    assert MARKUP in page.text_content("#failures")
    assert ids(page) == [MARKUP]
    assert page.locator("img").count() == 0


def test_a_cell_without_pictures_says_how_to_get_them(visit, results):
    page = visit(replace(results, gallery=Gallery()), case="strided", on="broken")
    assert "Run the command" in page.inner_text("#picture-notes")
    assert page.locator("dialog figure .lost").count() == 11


@pytest.fixture
def open_own(visit, write):
    """Run one case, given by its keys, and open its cell."""

    def open_own(keys, backend=RIGHT["every-op"]):
        path = write("own.yaml", f"cases: [{{id: own, {keys}}}]")
        return visit(conformance.run(path, backend), case="own")

    return open_own


def test_a_stack_draws_the_dropped_row_of_the_layer_that_the_reader_chooses(open_own):
    layers = "[{kernel: {shape: [3, 3]}}, {kernel: {shape: [3, 3]}, stride: 2}]"
    page = open_own(f"input: {{shape: [28, 28]}}, layers: {layers}")
    assert "Row 27" in page.inner_text("[data-fact=edges]")
    assert page.locator("dialog figure .lost").count() == 28 + 27
    page.select_option("[name=layer]", "1")
    assert page.locator("dialog figure .lost").count() == 26 + 25


def test_the_planes_are_those_that_the_pickers_name(open_own):
    def spoils(input, kernel, bias, stride, pads, dilation, groups, border):
        output = np.array(right(**locals()))
        output[0, 19, 0, 0] += 1000
        return output

    page = open_own("input: {shape: [1, 32, 9, 9]}, kernel: {shape: [32, 32, 3, 3]}", spoils)
    assert page.input_value("[name=filter]") == "19"
    for channel in page.locator("[name=channel] option").all_text_contents():
        page.select_option("[name=channel]", channel)
        planes = [figure(page, t).locator("small").inner_text() for t in ("Input", "Kernel")]
        assert planes == [f"[0, {channel}, :, :]", f"[19, {channel}, :, :]"]


def test_a_photo_is_shown_whole_in_colour_with_its_dropped_edges(open_own, tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(120, 160, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(tmp_path / "photo.png")
    page = open_own("input: {file: photo.png}, kernel: {shape: [3, 3, 3, 3]}, stride: 2")
    whole = figure(page, "Whole input")
    data = base64.b64decode(whole.locator("image").get_attribute("href").partition(",")[2])
    assert np.array_equal(Image.open(io.BytesIO(data)), pixels)
    assert whole.locator(".dropped-line").count() == 2
    assert page.locator("[name=channel] option").all_text_contents() == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda output: output.astype("f8"), "the output has the wrong dtype"),
        (lambda output: output.repeat(2, axis=1), "no convention gives an output of this shape"),
        (lambda output: output * np.nan, "no convention reproduces the output"),
    ],
)
def test_a_cell_gives_the_true_reason_why_its_flip_is_unknown(open_own, change, reason):
    def backend(input, kernel, bias, stride, pads, dilation, groups, border):
        return change(right(input, kernel, bias, stride, pads, dilation, groups, border))

    page = open_own("input: {shape: [7, 9]}, kernel: {shape: [3, 3]}", backend)
    assert reason in page.inner_text("[data-fact=flip]")
    assert "±0" not in page.inner_text("dialog")


def test_a_whole_picture_is_not_painted_over_where_every_other_line_is_dropped(open_own):
    whole = figure(open_own("input: {shape: [200, 200]}, kernel: [[1]], stride: 2"), "Whole input")
    assert whole.locator(".dropped-line").count() == 0
    assert "too many dropped lines to mark" in whole.inner_text()


def test_a_heat_map_has_axes_and_a_scale(visit):
    kernel = figure(visit(case="impulse"), "Kernel")
    assert kernel.locator(".tick").all_text_contents() == list("012012")
    assert kernel.locator(".scale").text_content() == "-99"


def test_a_negative_pad_is_written_as_a_subtraction(open_own):
    def crops(input, kernel, bias, stride, pads, dilation, groups, border):
        return right(input[:, :, :-3], kernel, bias, stride, pads, dilation, groups, border)

    page = open_own("input: {shape: [9, 9]}, kernel: {shape: [3, 3]}", crops)
    assert "(9 + 0 - 3 - 3)" in page.inner_text("[data-fact=shape]")
    assert "+-" not in page.inner_text("body").replace(" ", "")


def test_the_yaml_of_a_shipped_case_with_an_image_runs_elsewhere(visit, write):
    page = visit(conformance.run(backends=right, ids="image-k3"), case="image-k3")
    pasted = write("pasted.yaml", page.text_content("[data-snippet=yaml]"))
    assert [cell.verdict for cell in conformance.run(pasted, right).cells] == ["agree"]
