"""Reading a backend's declaration."""

import pytest

import conformance


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ({"algorithm": {"fft": {"fractions": True}}}, "cannot depend on the numbers"),
        (
            {"conventions": {"flip": True}, "op_conventions": {"conv": {"flip": False}}},
            "not switch 'flip' off",
        ),
        (
            {"conventions": {"flip": True}, "dtype_conventions": {"uint8": {"flip": False}}},
            "Declare it under each dtype",
        ),
        ({"dtype_conventions": {"float32": {"bias": 0}}}, "cannot be declared"),
        ({"algorithm": {"fft": [{"rank": 2}, {"tap": 3}]}}, "Did you mean 'taps'"),
    ],
)
def test_a_declaration_that_could_have_no_effect_is_refused(run_function, declaration, message):
    with pytest.raises(conformance.UsageError, match=message):
        run_function(f"def f(x, w): pass\nf.conformance = {declaration}")
