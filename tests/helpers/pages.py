"""A small failing run for the browser tests, and ways to read its page."""

import json
from urllib.parse import urlencode

import numpy as np
import pytest

from benchmarks.planted import RIGHT

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "</script><img src=x onerror=alert(1)> 'it' & \"co\""
PHONE = {"width": 375, "height": 700}

CASES = f"""
cases:
- id: impulse
  tags: [basic]
  input: {{shape: [3, 3], fill: impulse}}
  kernel: [[1, 2, 3], [4, 5, 6], [7, 8, 9]]
  padding: same
- {{id: box, tags: [basic], input: {{shape: [4, 4]}}, kernel: box}}
- {{id: strided, input: {{shape: [6, 6]}}, kernel: {{shape: [3, 3]}}, stride: 2}}
- {{id: channels, input: {{shape: [1, 4, 5, 5]}}, kernel: {{shape: [6, 2, 2, 2]}}, groups: 2}}
- {{id: nan, input: [[.nan, 1, 2], [3, -.inf, 4]], kernel: {{shape: [2, 2]}}}}
- {{id: mirrored, input: {{shape: [4, 5]}}, kernel: {{shape: [3, 3]}}, padding: 2, border: reflect}}
- {{id: stack, input: {{shape: [28, 28]}}, layers: [{{kernel: {{shape: [3, 3]}}, repeat: 4}}]}}
- {{id: invalid, input: {{shape: [2, 2]}}, kernel: box, expect: {{error: true}}}}
- {{id: signal, input: {{shape: [1, 1, 90]}}, kernel: {{shape: [1, 1, 3]}}, dilation: 2}}
- {{id: volume, input: {{shape: [1, 1, 4, 4, 4]}}, kernel: {{shape: [1, 1, 2, 2, 2]}}}}
- {{id: up, op: conv-transpose, input: {{shape: [2, 2]}}, kernel: {{shape: [3, 3]}}, stride: 2}}
- {{id: back, op: grad-input, input: {{shape: [6, 6]}}, kernel: {{shape: [3, 3]}}, stride: 2}}
- {{id: weights, op: grad-kernel, input: {{shape: [1, 2, 4, 4]}}, kernel: {{shape: [3, 2, 2, 2]}}}}
- {{id: {json.dumps(MARKUP)}, description: {json.dumps(MARKUP)}, tags: [{json.dumps(MARKUP)}],
   input: [[1, 2]], kernel: [[3]]}}
"""
COUNT = CASES.count("id: ")


def broken(
    input, kernel, bias, stride, pads, dilation, groups, border, op, output_padding, grad_output
):
    """Wrong in one channel of one case and in a gradient, and rude about one more."""
    if input.shape[2:] == (1, 2):
        raise ValueError(MARKUP)
    output = np.array(RIGHT["every-op"](**locals()))
    if groups > 1:
        output[0, 4, 1, 2] += 1000
    if op == "grad-input":
        output[0, 0, 5, 5] = 77
    return output


broken.conformance = RIGHT["every-op"].conformance


def ids(page):
    return page.locator("tr.case th span").all_text_contents()


def row(page, case):
    return page.locator("tr.case").filter(has=page.get_by_text(case, exact=True))


def open_cell(page, case, backend):
    page.evaluate("(hash) => { location.hash = hash; }", urlencode({"case": case, "on": backend}))
    expect(page.locator("dialog[open] h2")).to_have_text(case)
    expect(page.locator("dialog [aria-pressed=true]")).to_contain_text(backend)


def figure(page, title):
    return page.locator("dialog figure").filter(has=page.get_by_text(title, exact=True))


def numbers(page, title):
    return figure(page, title).locator("text:not(.tick)").all_text_contents()
