"""Folding a padding layer into the convolution that follows it."""

import pytest

from conformance.tools.importing.contents import ConvolutionCall, ExplicitPad
from conformance.tools.importing.padding import fold_pads


@pytest.mark.parametrize(
    ("pad", "own", "folded"),
    [
        (ExplicitPad("p", [(0, 0), (0, 0), (0, 1)], "zeros"), "same", [(1, 2)]),
        (ExplicitPad("p", [(0, 0), (0, 0), (2, 1)], "reflect"), "valid", [(2, 1)]),
        (ExplicitPad("p", [(0, 0), (0, 0), (2, 1)], "reflect"), "same", None),
        (ExplicitPad("p", [(0, 0), (0, 1), (1, 1)], "zeros"), "valid", None),
        (ExplicitPad("p", [(0, 0), (0, 0), (-1, 1)], "zeros"), "valid", None),
        (ExplicitPad("p", [(0, 0), (0, 0), (1, 1)], None), "valid", None),
        (ExplicitPad("p", [(0, 0), (0, 0), (1, 1)], "zeros", is_shared=True), "valid", None),
    ],
)
def test_a_pad_is_folded_only_where_that_means_the_same(pad, own, folded):
    found = ConvolutionCall("c", (1, 2, 9), (1, 2, 3), "float32", (1,), (1,), own, pad=pad)
    result, names = fold_pads(found)
    assert (result.padding, names) == ((folded, ["p"]) if folded else (own, []))
