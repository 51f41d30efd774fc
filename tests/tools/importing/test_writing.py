"""The case file and the weights that an import writes."""

import importlib.util
import shlex

import numpy as np
import pytest

import conformance
from tests.helpers.marks import needs
from tests.helpers.model_import import imported, noise
from tests.helpers.onnx_models import model_of, node

pytestmark = needs("onnx")
if importlib.util.find_spec("onnx"):
    import onnx


def test_the_command_merges_layers_and_prints_the_next_one(command, tmp_path):
    same = {"auto_pad": "SAME_UPPER"}
    nodes = [
        node("Conv", "x w", "a", name="/stem/Conv", **same),
        node("Conv", "a w", "b", name="twin", **same),
        node("Conv", "b w", "c", name="/stem/Conv"),
        node("Mystery", "c", "d", domain="custom"),
        node("Conv", "d w", "y", name="last"),
    ]
    onnx.save(model_of(nodes, ("n", 2, "h", "w")), tmp_path / "m.onnx")
    done = command("import", "m.onnx", "--out", "a b/m.yaml", "--dim", "h=9")
    assert (done.status, done.err) == (0, "")
    assert "taken as [1, 2, 9, 224]" in done.out
    skipped = "Skipped last: the shape of 'd' cannot be inferred"
    text = (tmp_path / "a b/m.yaml").read_text()
    assert skipped in done.out
    assert skipped in text
    assert "Layers stem/Conv, twin." in text
    assert "id: stem/Conv-2" in text
    assert shlex.split(done.out.splitlines()[-1])[:4] == [
        "Next:",
        "conformance",
        "run",
        "a b/m.yaml",
    ]


def test_layers_with_different_weights_stay_apart():
    nodes = [node("Conv", "x w", "a"), node("Conv", "x w", "b"), node("Conv", "x v", "c")]
    model = model_of(nodes, v=-noise(2, 2, 3, 2))
    assert imported(model)[0].layers == {"a": ["a", "b"], "c": ["c"]}
    assert imported(model, weights=False)[0].layers == {"a": ["a", "b", "c"]}


def test_dropped_quantisation_is_in_the_warning_the_summary_and_the_file(tmp_path):
    nodes = [
        node("QuantizeLinear", "x scale", "bytes"),
        node("DequantizeLinear", "bytes scale", "rounded"),
        node("Conv", "rounded w", "y"),
    ]
    path, words = tmp_path / "cases.yaml", "a pass says nothing about the quantised model"
    with pytest.warns(UserWarning, match=words):
        summary = conformance.import_model(model_of(nodes, scale=np.float32(99)), out=path)
    assert summary.dropped_quantisation == ["bytes", "rounded"]
    for text in str(summary), path.read_text().partition("cases:")[0]:
        assert words in text
        assert "activations and all other layers are left out" in text


def import_to(path, scale=1, **attributes):
    model = model_of([node("Conv", "x w", "y", **attributes)], w=noise(2, 2, 3, 2) * scale)
    return conformance.import_model(model, out=path, weights=True)


@pytest.mark.parametrize(
    "edit",
    [
        lambda path: path.write_text("cases: [{id: mine, input: [[1]], kernel: [[1]]}]"),
        lambda path: path.write_text(path.read_text().replace("id: y", "id: first")),
        lambda path: path.write_text(path.read_text() + "# Checked on the board.\n"),
        lambda path: np.save(path.parent / "cases.weights/1-y.kernel.npy", noise(2, 2, 3, 2)),
        lambda path: path.rename(path.with_name("mine.yaml")),
    ],
    ids=["written", "changed", "added-to", "weights", "moved"],
)
def test_an_import_replaces_its_own_files_until_they_are_edited(tmp_path, edit):
    import_to(path := tmp_path / "cases.yaml")
    import_to(path, scale=2, strides=[2, 2])
    edit(path)
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.*") if file.is_file()}
    with pytest.raises(conformance.InputError, match="would be overwritten"):
        import_to(path, scale=3)
    assert {file: file.read_bytes() for file in tmp_path.rglob("*.*") if file.is_file()} == before


def test_a_file_without_a_checksum_is_replaced_only_by_the_same_cases(tmp_path):
    import_to(path := tmp_path / "cases.yaml")
    new = path.read_text()
    cases = "".join(line for line in new.splitlines(True) if not line.startswith("#"))
    path.write_text(old := f"# The convolutions of the model.\n{cases}")
    import_to(path)
    assert path.read_text() == new
    path.write_text(old + "  stride: 2\n")
    with pytest.raises(conformance.InputError, match="would be overwritten"):
        import_to(path)
