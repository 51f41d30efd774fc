"""A run makes no network request, not even from a library's native code."""

import os
import re
import shutil
import socket
import subprocess
import sys

import pytest

from tests.helpers.marks import needs

pytestmark = pytest.mark.skipif(shutil.which("strace") is None, reason="needs strace")

CALLS = "connect,sendto,sendmsg,sendmmsg"
CASE = "cases: [{id: plain, input: {shape: [5, 5]}, kernel: {shape: [3, 3]}}]"
# The adapters must set these themselves.
TELEMETRY_OPT_OUTS = (
    "CI",
    "TF_BUILD",
    "JENKINS_URL",
    "ORT_DISABLE_TELEMETRY",
    "OPENVINO_TELEMETRY_OPTOUT",
)


@pytest.fixture
def traced(tmp_path, write):
    """Run a backend with every such call refused, and return those that named an IP address."""

    def traced(backend):
        log = tmp_path / "calls.log"
        tracer = ["strace", "-f", "--seccomp-bpf", "-o", log, f"--trace={CALLS}"]
        tracer.append(f"--inject={CALLS}:error=ENETUNREACH")
        run = ["-m", "conformance", "run", write("case.yaml", CASE), "--backend", backend]
        environment = {
            name: value for name, value in os.environ.items() if name not in TELEMETRY_OPT_OUTS
        }
        done = subprocess.run(
            [*tracer, sys.executable, *run],
            cwd=tmp_path,
            env={**environment, "HOME": str(tmp_path)},  # No earlier opt-out may help.
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return re.findall(r".*AF_INET.*", log.read_text())

    return traced


def test_the_trace_sees_a_request_from_a_worker(traced, write):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        write(
            "caller.py",
            f"""
            import socket

            import numpy as np

            def conv(x, w):
                socket.socket().connect_ex(("127.0.0.1", {port}))
                windows = np.lib.stride_tricks.sliding_window_view(x, w.shape[2:], (2, 3))
                return np.einsum("nchwij,ocij->nohw", windows, w)
            """,
        )
        calls = traced("caller.py:conv")
    assert calls
    assert all(f"htons({port})" in call for call in calls)


@pytest.mark.parametrize(
    "backend",
    [
        pytest.param("onnxruntime", marks=needs("onnxruntime")),
        pytest.param("openvino", marks=needs("openvino")),
        pytest.param("litert", marks=needs("ai_edge_litert")),
        pytest.param("opencv-dnn", marks=needs("cv2")),
        pytest.param("scipy-convolve2d", marks=needs("scipy")),
        pytest.param("jax", marks=needs("jax")),
        pytest.param("torch", marks=needs("torch")),
        pytest.param("keras,engine=tensorflow", marks=needs("keras", "tensorflow")),
    ],
)
def test_a_run_makes_no_network_request(traced, backend):
    assert traced(backend) == []
