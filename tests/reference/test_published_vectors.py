"""The reference reproduces the test vectors that other projects publish."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from conformance.reference.convention import Convention
from tests.helpers.instances import instance

FOLDER = os.environ.get("CONFORMANCE_VECTORS")
VECTORS = [
    pytest.param(vector, id=f"{path.stem}-{vector['id']}")
    for path in (sorted(Path(FOLDER).glob("*.json")) if FOLDER else [])
    for vector in json.loads(path.read_text())["vectors"]
    if "quantisation" not in vector  # the reference has no quantised convolution
]


@pytest.mark.skipif(not FOLDER, reason="set CONFORMANCE_VECTORS to the folder of published vectors")
def test_the_folder_holds_vectors():
    assert VECTORS


@pytest.mark.parametrize("vector", VECTORS)
def test_published_vector(vector):
    keys = ("input", "kernel", "bias", "stride", "dilation", "groups", "padding", "border", "dtype")
    made = instance(
        **{key: vector[key] for key in keys},
        op=vector["op"].replace("_", "-"),
        output_padding=vector["output_padding"],
    )
    expected = np.array(vector["expected"], vector["dtype"])
    assert made.reproduces(Convention(flip=vector["flip"]), expected)
    assert not made.reproduces(Convention(flip=vector["flip"]), expected * 1.001 + 0.001)
