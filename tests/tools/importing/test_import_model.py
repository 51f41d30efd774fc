"""`conformance import` apart from any framework."""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import conformance
from tests.helpers.paths import ROOT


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
