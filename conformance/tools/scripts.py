"""Pieces of the stand-alone Python that `fuzz` and `port` write."""

import json
import re
import shlex
import textwrap

import numpy as np

from conformance.backends.client import WorkerClient
from conformance.backends.messages import Reply, encode_request
from conformance.backends.pool import Pool
from conformance.reference.dtypes import Array
from conformance.reference.problem import Problem
from conformance.reference.tensors import Operands
from conformance.support.text import printable
from conformance.worker.adapter import VARIABLES

_CALL_A_PROGRAM = """\
header = {header!r}
payload = b"".join(array.tobytes() for array in ({names}))
request = json.dumps(header).encode() + b"\\n" + payload
# The program reads descriptor 3 and writes descriptor 4.
done = subprocess.run({command!r}, shell=True, input=request, stdout=subprocess.PIPE, check=True)
greeting, reply, data = done.stdout.split(b"\\n", 2)
reply = json.loads(reply)
assert reply["status"] == "ok", reply
y = np.frombuffer(data, reply["dtype"]).reshape(reply["shape"])"""


def source_of(
    pool: Pool, worker: WorkerClient, problem: Problem, operands: Operands
) -> Reply | None:
    """Return the code by which a backend computes a problem, or None where it declines."""
    if not worker.spec.command:
        (outcome,) = pool.call(worker, [encode_request(problem, operands, describe=True)])
        return None if outcome.failure else outcome.reply
    script = _CALL_A_PROGRAM.format(
        header=json.loads(encode_request(problem, operands).encoded.partition(b"\n")[0]),
        names=", ".join(VARIABLES[name] for name in operands.tensors),
        command=f"{shlex.join(worker.spec.command)} 3<&0 4>&1 1>&2",
    )
    return Reply(
        0, "described", preamble="import json\nimport subprocess\nimport numpy as np", script=script
    )


def function_source(name: str, parameters: list[str], body: str) -> str:
    return f"def {name}({', '.join(parameters)}):\n{textwrap.indent(body, '    ')}\n    return y"


def comment(text: str) -> str:
    """Return text as comment lines. No character in it can end the comment."""
    # Python would obey an encoding that is named in a script's first lines.
    safe = re.sub(r"(coding)([:=])", r"\1 \2", printable(text))
    return textwrap.fill(safe, 100, initial_indent="# ", subsequent_indent="# ")


def array_literal(array: Array) -> str:
    """Return code for an array with exactly these values."""
    if array.dtype.name == "bfloat16":
        return f"{array_literal(array.view(np.uint16))}.view(bfloat16)"
    if array.size == 0:
        return f"np.zeros({array.shape}, np.{array.dtype.name})"
    # A NumPy scalar prints the shortest digits that give it back in its own precision.
    numbers = [
        re.sub(r"(nan|inf)", r"np.\1", str(value).removesuffix(".0")) for value in array.flat
    ]
    items = textwrap.fill(", ".join(numbers), 96, break_long_words=False, break_on_hyphens=False)
    if len(items) > 50:
        items = f"\n{textwrap.indent(items, '    ')}\n"
    return f"np.array([{items}], np.{array.dtype.name}).reshape({array.shape})"
