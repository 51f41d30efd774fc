"""ONNX files. The `check_` functions run in a child and compare with ONNX Runtime."""

import importlib.util
import shlex

import numpy as np
import pytest
from conftest import needs
from test_import import assert_reproduces, checks_in, failures_of, imported, noise, run_checks

import conformance

pytestmark = needs("onnx")
if importlib.util.find_spec("onnx"):
    import onnx
    from onnx import helper, numpy_helper

FLOAT = 1


def node(operator, inputs, output, **attributes):
    return helper.make_node(operator, inputs.split(), [output], **attributes)


def graph_of(nodes, inputs, **stored):
    return helper.make_graph(
        nodes,
        "graph",
        [helper.make_tensor_value_info(name, *type_) for name, type_ in inputs.items()],
        [helper.make_tensor_value_info(nodes[-1].output[0], FLOAT, None)],
        [numpy_helper.from_array(np.asarray(array), name) for name, array in stored.items()],
    )


def model_of(nodes, shape=(1, 2, 7, 8), opset=19, functions=(), **stored):
    graph = graph_of(nodes, {"x": (FLOAT, shape)}, **{"w": noise(2, 2, 3, 2)} | stored)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("custom", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9, functions=functions)


def assert_matches_runtime(model):
    import onnxruntime

    image = noise(*[dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim])
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    layers = imported(model)[1]
    assert_reproduces(layers, image, session.run(None, {"x": image})[0])
    return next(iter(layers.values())).problem


def check_convolutions():
    for attributes, word in [
        ({"pads": [0, 1, 2, 3], "dilations": [2, 1]}, None),
        ({"auto_pad": "SAME_UPPER", "strides": [2, 1]}, "same"),
        ({"auto_pad": "SAME_LOWER"}, "same-lower"),
        ({"auto_pad": "VALID", "strides": [3, 2]}, "valid"),
    ]:
        model = model_of([node("Conv", "x w b", "y", **attributes)], b=noise(2))
        assert assert_matches_runtime(model).padding == word


def check_ranks_and_groups():
    for operator in "Conv", "ConvTranspose":
        for sizes in [9], [4, 5, 6]:
            nodes = [node(operator, "x w", "y", group=2, strides=[2] * len(sizes))]
            assert_matches_runtime(
                model_of(nodes, (2, 4, *sizes), w=noise(4, 2, *[3] * len(sizes)))
            )


def check_transposed_convolutions():
    for attributes in [
        {"pads": [0, 1, 2, 0], "output_padding": [1, 0]},
        {"auto_pad": "SAME_UPPER"},
        {"auto_pad": "SAME_LOWER"},
        {"auto_pad": "SAME_UPPER", "output_padding": [1, 1]},
        {"output_shape": [14, 15]},
        {"output_shape": [14, 15], "auto_pad": "SAME_UPPER"},
        {"output_shape": [16, 17]},
        {"output_shape": [15, 16], "output_padding": [1, 1]},
    ]:
        nodes = [node("ConvTranspose", "x w b", "y", strides=[2, 2], **attributes)]
        assert_matches_runtime(model_of(nodes, w=noise(2, 3, 3, 2), b=noise(3)))


def check_pads():
    conv = node("Conv", "p w", "y")
    for mode in "constant", "reflect", "edge", "wrap":
        nodes = [helper.make_node("Pad", ["x", "pads", "", "axes"], ["p"], mode=mode), conv]
        problem = assert_matches_runtime(model_of(nodes, pads=[1, 0, 2, 3], axes=[-1, 2]))
        assert problem.pads == ((0, 3), (1, 2))
    old = [node("Pad", "x", "p", pads=[0, 0, 1, 0, 0, 0, 0, 2]), conv]
    assert assert_matches_runtime(model_of(old, opset=10)).pads == ((1, 0), (0, 2))


def check_computed_weights():
    half = numpy_helper.from_array(noise(2, 2, 3, 2).astype(np.float16))
    nodes = [
        node("Constant", "", "half", value=half),
        node("Cast", "half", "cast", to=FLOAT),
        node("Identity", "cast", "first"),
        node("DequantizeLinear", "bytes scale", "second"),
        node("Conv", "x first", "a"),
        node("Conv", "a second", "y"),
    ]
    quantised = (noise(3, 2, 2, 2) * 30).astype(np.int8)
    assert_matches_runtime(model_of(nodes, opset=13, bytes=quantised, scale=np.float32(0.01)))


@pytest.fixture(scope="module")
def failures():
    return failures_of(__file__)


@needs("onnxruntime")
@pytest.mark.parametrize("check", checks_in(globals()))
def test_cases_reproduce_the_runtime(failures, check):
    assert failures[check] is None, failures[check]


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


def test_dropped_quantisation_is_said_everywhere(tmp_path):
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


if __name__ == "__main__":
    run_checks(globals())
