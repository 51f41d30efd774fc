"""`conformance import` apart from any framework, and what the framework tests share."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT

import conformance
from conformance.cases.loader import load_cases
from conformance.reference.operators import convolve
from conformance.tools.importing.inputs import RequestedSizes
from conformance.tools.importing.padding import fold_pads
from conformance.tools.importing.survey import ConvolutionCall, ExplicitPad


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def imported(model, example=None, **options):
    """Import with weights, and return the summary and the cases as a run would load them."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder) / "cases.yaml"
        summary = conformance.import_model(model, example, out=path, **{"weights": True} | options)
        return summary, {case.id: case.layers[0] for case in load_cases([path])}


def assert_reproduces(layers, image, output):
    """Apply the cases one after another with the reference, as the model applies its layers."""
    image = np.asarray(image, np.float64)
    for layer in layers.values():
        assert image.shape == layer.problem.input_shape
        image = convolve(layer.problem, image, layer.sources["kernel"].astype(np.float64))
        if layer.problem.bias:
            image += layer.sources["bias"].astype(np.float64).reshape(-1, *[1] * layer.problem.rank)
    assert image.shape == output.shape
    assert np.abs(image).max() > 0.01
    np.testing.assert_allclose(output, image, atol=1e-4)


def checks_in(namespace):
    return {name: check for name, check in namespace.items() if name.startswith("check_")}


def run_checks(namespace):
    """The child's side of `failures_of`."""
    failures = {}
    for name, check in checks_in(namespace).items():
        try:
            check()
            failures[name] = None
        except Exception:
            failures[name] = traceback.format_exc()
    print("\n" + json.dumps(failures))


def failures_of(file, **environment):
    """Run a file's `check_` functions in one child, so that this process loads no framework."""
    environment |= {"ORT_DISABLE_TELEMETRY": "1", "CI": "true", "PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, file], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_no_framework_is_imported_until_a_model_needs_it():
    code = """if True:
        import sys, conformance, conformance.cli
        conformance.import_model
        conformance.cli.app(["import", "--help"], standalone_mode=False)
        assert not {"onnx", "torch", "keras", "tensorflow", "jax"} & set(sys.modules)
    """
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "--weights" in done.stdout


class LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("suffix", [".pt", ".PTH", ".pkl", ".h5", ".keras", ".onnx"])
def test_a_pickle_is_never_opened(tmp_path, suffix):
    path = tmp_path / f"model{suffix}"
    path.write_bytes(pickle.dumps(LeavesAMark(tmp_path / "mark")))
    with pytest.raises(conformance.InputError, match=r"conformance\.import_model"):
        conformance.import_model(path, out=tmp_path / "cases.yaml")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["none.onnx", "--out", "a.yaml"], "No such file"),
        (["none.onnx", "--out", "none.onnx"], ".yaml file"),
        (["none.onnx", "--out", "a.yaml", "--dim", "7"], "NAME=SIZE"),
        (["none.onnx", "--out", "a.yaml", "--shape", "big"], "1x3x224x224"),
    ],
)
def test_bad_usage_exits_with_2(command, arguments, message):
    done = command("import", *arguments)
    assert (done.status, message in done.err) == (2, True)


def test_other_objects_are_refused():
    with pytest.raises(conformance.UsageError, match="cannot import a dict"):
        conformance.import_model({})


def test_a_named_dimension_has_one_size_in_every_input():
    notes, inputs = [], {"a": ["n", 3, "h", None], "b": ["n", 1, "h", "w"], "c": [2, 2]}
    settled = RequestedSizes({"w": 9}, {"a": [4, 3, 7, 5]}).input_shapes(inputs, notes)
    assert settled == {"a": (4, 3, 7, 5), "b": (4, 1, 7, 9), "c": (2, 2)}
    assert notes == []


@pytest.mark.parametrize(
    ("dims", "shapes", "message"),
    [
        ({"hight": 3}, {}, "Did you mean 'height'"),
        ({"height": 0}, {}, "from 1"),
        ({}, {"imag": [1, 3, 8]}, "Did you mean 'image'"),
        ({}, [1, 4, 8], "does not fit"),
    ],
)
def test_sizes_that_do_not_fit_are_refused(dims, shapes, message):
    with pytest.raises(conformance.UsageError, match=message):
        RequestedSizes(dims, shapes).input_shapes({"image": [None, 3, "height"]}, [])


@pytest.mark.parametrize(
    ("pad", "own", "folded"),
    [
        (ExplicitPad("p", [(0, 0), (0, 0), (0, 1)], "zeros"), "same", [(1, 2)]),
        (ExplicitPad("p", [(0, 0), (0, 0), (2, 1)], "reflect"), "valid", [(2, 1)]),
        (ExplicitPad("p", [(0, 0), (0, 0), (2, 1)], "reflect"), "same", None),
        (ExplicitPad("p", [(0, 0), (0, 1), (1, 1)], "zeros"), "valid", None),
        (ExplicitPad("p", [(0, 0), (0, 0), (-1, 1)], "zeros"), "valid", None),
        (ExplicitPad("p", [(0, 0), (0, 0), (1, 1)], None), "valid", None),
        (ExplicitPad("p", [(0, 0), (0, 0), (1, 1)], "zeros", is_shared=True), "valid", None),
    ],
)
def test_a_pad_is_folded_only_where_that_means_the_same(pad, own, folded):
    found = ConvolutionCall("c", (1, 2, 9), (1, 2, 3), "float32", (1,), (1,), own, pad=pad)
    result, names = fold_pads(found)
    assert (result.padding, names) == ((folded, ["p"]) if folded else (own, []))
