"""The PyTorch adapter."""

import numpy as np

from conformance import api
from conformance.backends.messages import encode_request
from conformance.backends.pool import Pool
from conformance.backends.spec import parse_spec
from conformance.cases.data import operands_of
from tests.helpers.adapters import LAYERS, source_for
from tests.helpers.marks import needs


@needs("torch")
def test_the_worker_leaves_pytorch_as_it_is():
    layer = LAYERS["plain"]
    code = (
        "classes = [c for c in vars(torch.nn.modules.conv).values() if isinstance(c, type)]\n"
        "methods = [m for c in classes for m in vars(c).values() if hasattr(m, '__code__')]\n"
        "assert not [m for m in methods if 'conformance.worker' in m.__module__]\n"
        "assert torch.nn.Conv2d.__setattr__ is torch.nn.Module.__setattr__\n"
        "y = torch.nn.Conv2d(4, 4, 3).state_dict()['weight']"
    )
    with Pool([parse_spec("torch")]) as pool:
        requests = [encode_request(layer.problem, operands_of(layer), code=code)]
        (outcome,) = pool.call(pool.workers[0], requests)
    assert outcome.failure is None, outcome.reply.reason
    assert 0 < np.abs(outcome.output).max() <= 1 / 6  # As `reset_parameters` draws them.


@needs("torch")
def test_what_pytorch_rejects_is_unsupported_and_not_an_error(write):
    cases = """
        anchors: [&a {input: {shape: [3, 3]}, kernel: {shape: [2, 2]}}]
        cases:
          - {id: stride, <<: *a, padding: same, stride: 2}
          - {id: reflect, <<: *a, padding: 3, border: reflect}
          - {id: circular, <<: *a, padding: 4, border: circular}
          - {id: output_padding, <<: *a, op: conv-transpose, output_padding: 1}
          - {id: dilates, <<: *a, dtype: int16, dilation: 2}
          - {id: weights, <<: *a, dtype: int16, kernel: [[0.5]]}
          - {id: hold, <<: *a, dtype: uint8, kernel: [[1]], bias: [-1]}
    """
    for cell in api.run(write("cases.yaml", cases), "torch").cells:
        assert (cell.verdict, cell.case in cell.detail) == ("unsupported", True), cell


@needs("torch")
def test_the_compile_switch_compiles_each_case_afresh():
    script = source_for("torch,compile=on", "plain").script
    assert script.index("torch.compiler.reset()") < script.index("torch.compile(layer")
    assert "compile" not in source_for("torch", "plain").script
