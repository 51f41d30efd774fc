"""A case file that would exhaust memory or time is refused."""

import re
import subprocess
import sys

import pytest

from tests.helpers.case_files import PLAIN_KEYS

ALIAS_BOMB = "anchors:\n  - &a0 [1, 1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(
    f"  - &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)
HUNDRED = list(range(1, 101))
FIFTY = HUNDRED[:50]


@pytest.mark.parametrize(
    "text",
    [
        ALIAS_BOMB,
        "cases: " + "[" * 100_000,
        "anchors:\n  - &a0 []\n" + "".join(f"  - &a{n + 1} [*a{n}]\n" for n in range(2000)),
        "cases: [{id: a, input: {shape: [100000, 100000]}, kernel: box}]",
        f"cases: [{{id: a, {PLAIN_KEYS}, padding: 1000000, stride: 1000000}}]",
        "cases: [{id: a, input: {shape: [1, 1, 9000, 9000]}, kernel: {shape: [64, 1, 1, 1]}}]",
        "cases: [{id: a, input: {shape: [8000, 8000]}, kernel: {shape: [999, 999]}}]",
        f"cases: [{{id: a, {PLAIN_KEYS},"
        f" sweep: {{stride: {HUNDRED}, padding: {HUNDRED}, calls: {HUNDRED}}}}}]",
        "#" * (65 << 20),
        f"anchors: [&long {'x' * (1 << 20)}]\ncases: [{{tags: [{'*long, ' * 5000}]}}]",
        "cases:\n"
        + f"- {{id: a, {PLAIN_KEYS}, sweep: {{stride: {HUNDRED}, padding: {HUNDRED}}}}}\n" * 101,
        f"cases: [{{id: a, {PLAIN_KEYS}, combine: triples,"
        f" sweep: {{stride: {FIFTY}, padding: {FIFTY}, calls: {FIFTY}, dilation: {FIFTY}}}}}]",
        f"cases: [{{id: a, {PLAIN_KEYS}, dilation: 100000, expect: {{error: true}}}}]",
        "cases: [{id: a, input: [[1]], layers: [{kernel: [[1]], repeat: 999}, {repeat: 2}]}]",
    ],
    ids=[
        "aliases",
        "nesting",
        "nested-aliases",
        "input",
        "padded",
        "output",
        "work",
        "sweep",
        "file",
        "aliased-text",
        "many-sweeps",
        "triples",
        "dilated",
        "layers",
    ],
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path, text):
    (tmp_path / "big.yaml").write_text(text)
    script = 'ulimit -v 2000000; exec "$0" -m conformance run big.yaml -b exec:true'
    done = subprocess.run(
        ["sh", "-c", script, sys.executable],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (
        done.returncode,
        bool(re.search("limit|maximum", done.stderr)),
        "Traceback" in done.stderr,
    ) == (2, True, False)
