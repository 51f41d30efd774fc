"""The shipped suite: what it says of real libraries, and of planted faults."""

import pytest

import conformance
from benchmarks.planted import FAULTS, RIGHT
from conformance.worker.adapters import DEFAULT
from tests.helpers.marks import needs, needs_default_backends


@pytest.fixture(scope="module")
def textbook():
    results = conformance.run(k="textbook")
    assert results.status == 0, results.reasons
    return lambda case: {cell.backend: cell for cell in results.cells if cell.case == case}


def column(cells, field):
    return [getattr(cells[backend], field) for backend in DEFAULT]


@needs_default_backends
def test_only_convolve_flips_and_a_symmetric_kernel_cannot_tell(textbook):
    assert column(textbook("impulse"), "flip") == ["no", "yes", "no", "no", "no"]
    assert column(textbook("impulse"), "causes") == [(), ("flip",), (), (), ()]
    assert column(textbook("box"), "flip") == ["cannot-tell"] * 5


@needs_default_backends
def test_the_anchor_of_an_even_kernel(textbook):
    causes = column(textbook("even-kernel-anchor"), "causes")
    assert causes == [("padding",), ("flip",), ("padding",), (), ()]


@needs_default_backends
def test_same_with_a_stride(textbook):
    verdicts = column(textbook("same-with-a-stride"), "verdict")
    assert verdicts == ["differs", "differs", "differs", "unsupported", "agree"]


@needs_default_backends
def test_dropped_pixels_coverage_and_receptive_fields_are_measured(textbook):
    dropping = textbook("stride-drops-the-last-pixel")
    assert column(dropping, "dropped") == [((27,), (27,))] * 5
    assert [m.dropped for m in column(dropping, "measured")] == [((27,), (27,))] * 5
    assert {m.coverage[0] for m in column(textbook("coverage-same"), "measured")} == {
        (2, *[3] * 6, 2)
    }
    assert {m.receptive_field for m in column(textbook("field-of-5"), "measured")} == {(11, 11)}


@needs_default_backends
def test_emulated_steps_are_labelled(textbook):
    labels = column(textbook("rgb-to-16-at-28"), "emulated")
    assert [{"batch", "channel-sum", "bias"} <= set(steps) for steps in labels] == [True] * 3 + [
        False
    ] * 2
    assert column(textbook("border-symmetric"), "emulated") == [
        (),
        (),
        (),
        ("border",),
        ("border",),
    ]


def test_unread_pixels_are_told_apart_from_unread_padding():
    results = conformance.run(
        backends=RIGHT["im2col"], ids=["stride-drops-the-last-pixel", "remainder-in-the-padding"]
    )
    dropping, keeping = results.cases
    assert dropping.edges == "row 27 is never read; column 27 is never read"
    assert dropping.shape_rule[0] == "floor((28 + 0 + 0 - 3) / 2) + 1 = 13"
    assert "the remainder of 1 row falls in the padding" in keeping.edges


@pytest.mark.slow
def test_right_implementations_raise_no_alarm():
    results = conformance.run(backends=RIGHT.values())
    assert results.status == 0, results.findings
    assert not any(cell.verdict == "differs" for cell in results.cells)


@pytest.mark.slow
def test_a_planted_fault_of_each_family_is_caught():
    last_of_each = {fault.family: fault.function for fault in FAULTS.values()}
    missed = {function.__name__: function for function in last_of_each.values()}
    assert len(missed) == len(last_of_each)
    for shard in range(1, 9):  # Most faults show in the first shard, which spares them the rest.
        if missed:
            results = conformance.run(backends=missed.values(), shard=(shard, 8))
            for name in {cell.backend for cell in results.cells if not cell.ok}:
                del missed[name]
    assert missed == {}


@needs("scipy")
def test_a_known_defect_passes_on_a_shipped_case_alone(write):
    (shipped,) = conformance.run(
        backends="scipy-correlate", ids=["non-finite-weight[value=nan,padding=0]"]
    ).cells
    assert (shipped.defect, shipped.ok) == ("ndimage-drops-tiny-weights", True)
    own = conformance.run(
        write("c.yaml", "cases: [{id: a, input: [[1e20]], kernel: [[2e-16]]}]"), "scipy-correlate"
    )
    assert own.status == 1
    assert "Known defect ndimage-drops-tiny-weights" in own.cells[0].detail


@needs("tensorflow")
def test_the_fourteenth_layer_shows_the_defect_of_tensorflow():
    (cell,) = conformance.assert_conforms(
        "tensorflow,onednn=on", ids=["fourteen-valid-layers"]
    ).cells
    assert (cell.verdict, cell.defect, cell.layer) == (
        "mismatch",
        "tensorflow-uninitialised-output",
        13,
    )


@needs("torch")
def test_summary_and_page_name_what_a_library_cannot_express_as_written(command, write, tmp_path):
    cases = """
        cases:
          - {id: even, input: {shape: [8, 8]}, kernel: box, padding: 1}
          - {id: uneven, input: {shape: [8, 8]}, kernel: box, padding: [[0, 1], [0, 1]]}
          - {id: strided, input: {shape: [8, 8]}, kernel: box, padding: same, stride: 2}
    """
    lines = command("run", write("c.yaml", cases), "-b", "torch").out.splitlines()
    assert [line.split()[3] for line in lines if " as written: " in line] == [
        "uneven",
        "strided",
    ]
    assert "not as written" in (tmp_path / "reports" / "index.html").read_text()
