"""What the built-in backends would declare on a GPU. No test here runs on one."""

import pytest

from conformance.backends.declaration import parse_declaration
from conformance.worker.adapters import cuda, jax, keras, tensorflow
from tests.helpers.instances import instance

AMPERE = cuda.Device("A100", (8, 0))
VOLTA = cuda.Device("V100", (7, 0))
LIBRARIES = {
    "torch and onnxruntime": cuda.declaration_for,
    "tensorflow": lambda device: tensorflow.declaration_for(device, allows_tf32=True),
    "jax": lambda device: jax.declaration_for(device, has_x64=True, transposes_kernel=False),
    "keras": lambda device: keras.declaration_for("torch", device, allows_tf32=True, has_x64=True),
}


@pytest.fixture(autouse=True)
def _no_override(monkeypatch):
    monkeypatch.delenv("NVIDIA_TF32_OVERRIDE", raising=False)


def precisions(declared):
    conventions_for = parse_declaration(declared).conventions_for
    dtypes = "float32", "float64", "float16", "bfloat16"
    found = {dtype: conventions_for(instance(dtype=dtype).problem).precision for dtype in dtypes}
    return {dtype: precision for dtype, precision in found.items() if precision}


def algorithm(declared, **keys):
    return parse_declaration(declared).arithmetic(instance(**keys).problem, None).algorithm


@pytest.mark.parametrize("declare", LIBRARIES.values(), ids=LIBRARIES)
def test_tf32_is_for_float32_on_a_gpu_that_has_it(declare):
    assert precisions(declare(AMPERE)) == {"float32": "tf32"}
    assert precisions(declare(VOLTA)) == precisions(declare(cuda.CPU)) == {}


@pytest.mark.parametrize("declare", LIBRARIES.values(), ids=LIBRARIES)
@pytest.mark.parametrize("device", [AMPERE, VOLTA, cuda.CPU, cuda.Device("mps")])
def test_only_an_nvidia_gpu_may_use_winograd_or_be_nondeterministic(declare, device):
    is_nvidia = device in (AMPERE, VOLTA)
    assert parse_declaration(declare(device)).deterministic != is_nvidia
    assert algorithm(declare(device)) == ("winograd" if is_nvidia else "direct")


def test_tf32_is_not_declared_where_it_is_turned_off(monkeypatch):
    assert precisions(cuda.declaration_for(AMPERE, allows_tf32=False)) == {}
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", "0")
    assert precisions(cuda.declaration_for(AMPERE)) == {}


@pytest.mark.parametrize(
    ("device", "expected"),
    [(AMPERE, {"float32": "tf32", "float64": "tf32"}), (VOLTA, {"float64": "float32"})],
)
def test_jax_without_x64_treats_float64_as_float32(device, expected):
    declared = jax.declaration_for(device, has_x64=False, transposes_kernel=False)
    assert precisions(declared) == expected


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"kernel": (3, 2, 5, 5)}, "winograd"),
        ({"kernel": (3, 2, 3, 5)}, "fft"),
        ({"stride": 2}, "direct"),
        ({"dilation": 2}, "direct"),
        ({"dtype": "float64"}, "direct"),
        ({"dtype": "float64", "kernel": (3, 2, 1, 3)}, "fft"),
        ({"input": (1, 1, 40, 300), "kernel": (1, 1, 32, 32)}, "fft"),
        ({"input": (1, 1, 40, 256), "kernel": (1, 1, 33, 33)}, "fft"),
        ({"input": (1, 1, 40, 300), "kernel": (1, 1, 33, 33)}, "direct"),
        ({"input": (1, 1, 4, 4, 20), "kernel": (1, 1, 3, 3, 3)}, "fft"),
        ({"input": (1, 1, 4, 4, 20), "kernel": (1, 1, 3, 3, 17)}, "direct"),
    ],
)
def test_a_transform_is_allowed_only_where_cudnn_has_it(keys, expected):
    assert algorithm(cuda.declaration_for(AMPERE), **keys) == expected


@pytest.mark.parametrize(("engine", "expected"), [("tensorflow", "winograd"), ("jax", "direct")])
def test_keras_hides_a_dilation_from_cudnn_only_on_tensorflow(engine, expected):
    assert algorithm(keras.declaration_for(engine, AMPERE, True, True), dilation=2) == expected
