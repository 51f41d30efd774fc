"""Reading the convolutions of an ONNX model."""

import importlib.util

import pytest

import conformance
from tests.helpers.marks import needs
from tests.helpers.model_import import imported, noise
from tests.helpers.onnx_models import FLOAT, graph_of, model_of, node

pytestmark = needs("onnx")
if importlib.util.find_spec("onnx"):
    import onnx
    from onnx import helper


def test_dynamic_dimensions():
    model = model_of([node("Conv", "x w", "y")], (None, None, -1, "?"))
    assert imported(model)[1]["y"].problem.input_shape == (1, 2, 224, 224)
    assert imported(model, shapes=[3, 2, 5, 6])[1]["y"].problem.input_shape == (3, 2, 5, 6)
    assert imported(model, noise(2, 2, 4, 4))[1]["y"].problem.input_shape == (2, 2, 4, 4)


def test_shapes_that_the_graph_computes():
    nodes = [
        node("Shape", "x", "size", start=2),
        node("Mod", "size two", "odd"),
        node("Concat", "six odd", "pads", axis=0),
        node("Pad", "x pads", "p"),
        node("Conv", "p w", "y"),
    ]
    problem = imported(model_of(nodes, two=2, six=[0] * 6))[1]["y"].problem
    assert (problem.input_shape, problem.pads) == ((1, 2, 7, 8), ((0, 1), (0, 0)))


def test_a_pad_is_followed_through_a_transpose_unless_something_else_reads_it():
    nodes = [
        node("Pad", "x pads", "p"),
        node("Transpose", "p", "t", perm=[0, 3, 1, 2]),
        node("Conv", "t w", "y"),
    ]
    for extra, pads in ([], ((0, 1), (2, 0))), ([node("Relu", "t", "z")], ((0, 0), (0, 0))):
        model = model_of(nodes + extra, (1, 7, 8, 2), pads=[0, 0, 2, 0, 0, 1, 0, 0])
        assert imported(model)[1]["y"].problem.pads == pads


def test_subgraphs_and_functions_are_entered():
    branches = {
        "then_branch": graph_of([node("Conv", "f w", "then", strides=[2, 2])], {}),
        "else_branch": graph_of([node("Conv", "f w", "else", strides=[3, 3])], {}),
    }
    body = [node("Conv", "i k", "o", name="inner")]
    block = helper.make_function(
        "custom", "Block", ["i", "k"], ["o"], body, [helper.make_opsetid("", 19)]
    )
    nodes = [node("Block", "x w", "f", domain="custom"), node("If", "flag", "y", **branches)]
    summary, layers = imported(model_of(nodes, functions=[block], flag=True))
    assert sorted(layer.problem.strides for layer in layers.values()) == [(1, 1), (2, 2), (3, 3)]
    assert layers["y/then"].problem.input_shape == (1, 2, 5, 7)
    assert summary.skipped == summary.notes == []


def test_the_body_of_a_scan_gets_its_shape():
    body = graph_of([node("Conv", "frame w", "inner")], {"frame": (FLOAT, None)})
    nodes = [node("Scan", "x", "y", body=body, num_scan_inputs=1)]
    layers = imported(model_of(nodes, (5, 1, 2, 7, 8)))[1]
    assert layers["y/inner"].problem.input_shape == (1, 2, 7, 8)


def test_a_function_that_cannot_be_inlined_is_listed():
    body, older = [node("Conv", "i k", "o")], [helper.make_opsetid("", 11)]
    block = helper.make_function("custom", "Block", ["i", "k"], ["o"], body, older)
    nodes = [node("Conv", "x w", "a"), node("Block", "a w", "y", domain="custom")]
    summary = imported(model_of(nodes, functions=[block]))[0]
    assert summary.skipped == [("Block/o", "its function cannot be inlined")]


def test_a_grouped_transposed_convolution_keeps_its_bias():
    model = model_of([node("ConvTranspose", "x w b", "y", group=2)], b=noise(4))
    assert (imported(model)[1]["y"].sources["bias"] == noise(4)).all()


def test_whatever_is_not_imported_is_listed():
    nodes = [
        node("ConvInteger", "x w", "quantised"),
        node("FusedConv", "x w", "fused", domain="custom"),
        node("Conv", "x w", "bad-stride", strides=[0, 1]),
        node("Conv", "x w", "bad-groups", group=3),
        node("Conv", "x w b", "bad-bias"),
        node("Conv", "x w", "too-wide", dilations=[9, 9]),
        node("Conv", "x x", "y"),
    ]
    with pytest.warns(UserWarning, match="ConvInteger is quantised"):
        conformance.import_model(model_of(nodes, b=noise(5)))
    summary = imported(model_of(nodes, b=noise(5)))[0]
    assert {skip.layer for skip in summary.skipped} == {n.output[0] for n in nodes[:-1]}
    assert summary.notes == ["y gets a generated kernel: it is computed when the model runs"]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_the_dtype_is_kept(dtype):
    kernel = noise(2, 2, 3, 2).astype(dtype)
    model = model_of([node("Conv", "x w", "y")], opset=22, w=kernel)
    model.graph.input[0].type.tensor_type.elem_type = model.graph.initializer[0].data_type
    layer = imported(model)[1]["y"]
    assert (layer.problem.dtype, layer.sources["kernel"].tobytes()) == (dtype, kernel.tobytes())


@pytest.mark.parametrize("location", ["w.data", "../w.data", "link.data", "absolute", "gone.data"])
def test_external_data_is_read_from_the_models_folder_alone(tmp_path, location):
    folder, model = tmp_path / "model", model_of([node("Conv", "x w", "y")])
    folder.mkdir()
    tensor = model.graph.initializer[0]
    for place in folder, tmp_path:
        (place / "w.data").write_bytes(tensor.raw_data)
    (folder / "link.data").symlink_to(tmp_path / "w.data")
    where = str(tmp_path / "w.data") if location == "absolute" else location
    onnx.external_data_helper.set_external_data(tensor, where)
    tensor.ClearField("raw_data")
    (path := folder / "m.onnx").write_bytes(model.SerializeToString())
    assert list(imported(path, weights=False)[1]) == ["y"]
    if location == "w.data":
        assert (imported(path)[1]["y"].sources["kernel"] == noise(2, 2, 3, 2)).all()
    else:
        with pytest.raises(
            conformance.InputError, match="missing" if "gone" in where else "outside"
        ):
            imported(path)


def test_a_model_without_convolutions_exits_with_2(command, tmp_path):
    onnx.save(model_of([node("Relu", "x", "y")]), tmp_path / "m.onnx")
    done = command("import", "m.onnx", "--out", "m.yaml")
    assert (done.status, done.err) == (2, "error: m.onnx has no convolution\n")
    assert not (tmp_path / "m.yaml").exists()


def test_damage_gives_a_message_or_a_file_that_loads(tmp_path):
    nodes = [node("Pad", "x pads", "p"), node("Conv", "p w", "y", strides=[2, 1], group=1)]
    whole = model_of(nodes, pads=[0, 0, 1, 1] * 2, w=noise(1, 2, 1, 1)).SerializeToString()
    flipped = [whole[:i] + bytes([whole[i] ^ 0x15]) + whole[i + 1 :] for i in range(len(whole))]
    refused = 0
    for data in b"", b"text", whole[:50], *flipped:
        (tmp_path / "m.onnx").write_bytes(data)
        try:
            imported(tmp_path / "m.onnx")
        except conformance.InputError as error:
            refused += 1
            message = str(error)
        else:
            continue
        assert "cases.yaml" not in message
    assert 3 < refused < len(flipped)
