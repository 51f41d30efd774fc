"""Import a model, and run the checks that need a framework in a child process."""

import json
import os
import subprocess
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import numpy as np

import conformance
from conformance.cases.loader import load_cases
from conformance.reference.operators import convolve
from tests.helpers.paths import ROOT


def noise(*shape):
    """Return random numbers, which are the same for the same shape."""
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
    """The child's side of `run_checks_in_child`."""
    failures = {}
    for name, check in checks_in(namespace).items():
        try:
            check()
            failures[name] = None
        except Exception:
            failures[name] = traceback.format_exc()
    print("\n" + json.dumps(failures))


def run_checks_in_child(file, **environment):
    """Run a file's `check_` functions in one child, so that this process loads no framework."""
    environment |= {"ORT_DISABLE_TELEMETRY": "1", "CI": "true", "PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, file], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])
