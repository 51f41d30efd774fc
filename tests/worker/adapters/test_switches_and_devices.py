"""A backend's switches and device take effect, or the backend is unavailable."""

import sys

import pytest

from conformance import api
from conformance.errors import UsageError
from tests.helpers.adapters import BACKENDS, CASES, LAYERS, backend_param, results_of
from tests.helpers.marks import needs


@needs("jax")
def test_jax_keeps_its_own_defaults():
    causes = {
        "plain": (),
        "float64": ("precision",),
        "transposed": ("flip",),
        "transposed-grouped": ("flip",),
    }
    results = api.run(CASES, "jax", ids=list(causes))
    assert {cell.case: cell.causes for cell in results.cells} == causes
    declared = results.backends[0].declaration.conventions_for
    assert declared(LAYERS["transposed"].problem).flip
    assert not declared(LAYERS["plain"].problem).flip


@needs("torch")
def test_a_switch_that_has_no_effect_makes_the_backend_unavailable(monkeypatch):
    monkeypatch.setenv("TORCHDYNAMO_DISABLE", "1")
    results = api.run(CASES, "torch,compile=on", ids=["plain"])
    assert results.status == 3
    assert "compile=on has no effect here" in results.backends[0].unavailable


@pytest.mark.parametrize(
    "name", [backend_param(name) for name in BACKENDS if name.startswith(("keras", "tensorflow"))]
)
def test_a_library_that_picks_its_own_device_records_it(name):
    assert results_of(name).backends[0].facts["device"]


@needs("tensorflow")
def test_tensorflow_transposes_in_groups_with_onednn():
    (cell,) = api.run(CASES, "tensorflow,onednn=on", ids=["transposed-grouped"]).cells
    assert cell.verdict == "agree"


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        pytest.param("torch-cuda", "finds no CUDA device", marks=needs("torch")),
        pytest.param("jax-cuda", "finds no CUDA device", marks=needs("jax")),
        pytest.param("onnxruntime,provider=coreml", "has no CoreML", marks=needs("onnxruntime")),
    ],
)
def test_a_missing_device_leaves_the_run_incomplete(name, reason, monkeypatch):
    if "coreml" in name and sys.platform == "darwin":
        pytest.skip("macOS has this provider")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    results = api.run(CASES, name, ids=["plain"])
    assert [cell.verdict for cell in results.cells] == ["unavailable"]
    assert reason in results.backends[0].unavailable
    assert results.status == 3


def test_a_wrong_switch_is_bad_usage():
    with pytest.raises(UsageError, match="engine cannot be 'pytorch'"):
        api.run(CASES, "keras,engine=pytorch")
