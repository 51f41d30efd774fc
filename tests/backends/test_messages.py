"""Reading a worker's replies."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.backends.messages import ProtocolError, ReplyReader, Request
from tests.helpers.instances import instance

ANY_JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-1, 5)
    | st.integers()
    | st.sampled_from(["ok", "error", "float32", "O", ""]),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=6,
)


@settings(max_examples=400)
@given(
    st.dictionaries(
        st.sampled_from(["id", "status", "dtype", "shape", "bytes", "emulated"]),
        ANY_JSON,
        max_size=2,
    ),
    st.binary(max_size=3),
)
def test_a_damaged_reply_is_refused_or_read_whole(damage, noise):
    header = {"id": 1, "status": "ok", "dtype": "float32", "shape": [1, 2], "bytes": 8} | damage
    reader = ReplyReader()
    reader.feed(noise * (not damage) + json.dumps(header).encode() + b"\n" + bytes(8))
    try:
        outcome = reader.outcome(Request(1, instance().problem, b"", instance().operands, {}))
    except ProtocolError:
        return
    if outcome is not None and outcome.output is not None:
        assert (list(outcome.output.shape), outcome.output.nbytes) == (
            header["shape"],
            header["bytes"],
        )
