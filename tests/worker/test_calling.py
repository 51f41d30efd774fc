"""Which arguments a user's function gets, and which functions are refused."""

import pytest

import conformance


def test_a_function_gets_what_it_names_as_the_case_lays_it_out(run_function):
    source = """
def f(x, w, /, padding, *, bias, unrelated=7):
    seen = padding, bias, unrelated, x.dtype.name, np.sign(x.strides).tolist()
    raise NotImplementedError(repr(seen))
"""
    cases = (
        "cases: [{id: a, input: {shape: [5, 5]}, kernel: box, dtype: bfloat16, memory: reversed,"
        " sweep: {padding: [same, 1]}}]"
    )
    assert [cell.detail for cell in run_function(source, cases).cells] == [
        f"({padding}, None, 7, 'bfloat16', [-1, -1, -1, -1])"
        for padding in ("'same'", "((1, 1), (1, 1))")
    ]


@pytest.mark.parametrize(
    ("parameters", "rest"),
    [
        ("x, w", "bias border dilation groups pads stride"),
        ("x, w, stride", "bias border dilation groups pads"),
        ("x, w, bias, /, groups=1, unrelated=7", "border dilation pads stride"),
        ("x, w, padding", "bias border dilation groups pads stride"),
        ("*args", "bias border dilation groups pads stride"),
        ("x, *args, pads", "bias border dilation groups stride"),
    ],
)
def test_kwargs_gets_every_basic_parameter_that_is_not_named(run_function, parameters, rest):
    source = f"def f({parameters}, **kwargs): raise NotImplementedError(' '.join(sorted(kwargs)))"
    assert run_function(source).cells[0].detail == rest


def test_a_function_that_ignores_one_of_its_kwargs_fails(run_function):
    source = "def f(x, w, stride, **kwargs): return right(x, w, kwargs['pads'])"
    cases = "cases: [{id: a, input: {shape: [7, 7]}, kernel: {shape: [3, 2]}, dilation: 2}]"
    results = run_function(source, cases)
    assert (results.status, results.cells[0].causes) == (1, ("dilation",))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def f(x, w, strides=1): ...", "unknown parameter 'strides'. Did you mean 'stride'?"),
        ("def f(x, w, speed): ...", "unknown parameter 'speed'"),
        ("def f(x): ...", "first two parameters"),
        ("def g(x, w): ...", "has no 'f'"),
        ("f = 3", "expected a function or a class"),
        ("def f(:", "SyntaxError"),
        ("f = right; f.conformance = {'dtype': []}", "Did you mean 'dtypes'?"),
        ("f = right; f.conformance = {'algorithm': {'fft': {'tap': 3}}}", "Did you mean 'taps'?"),
        ("f = right; f.conformance = {'conventions': {'bias': 0}}", "cannot be declared"),
        (
            "f = right; f.conformance = {'ops': ['conv', 'conv-transpose']}",
            "must take the parameter `op`",
        ),
    ],
)
def test_a_misused_function_is_a_usage_error(run_function, source, message):
    with pytest.raises(conformance.UsageError) as raised:
        run_function(source)
    assert message in str(raised.value)
